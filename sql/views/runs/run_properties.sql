-- One row per run and recorded fact: software versions, flags, the git commit.
--
-- key: What is recorded, such as jax_version.
-- value: Its value. Where hosts disagree, each value, joined by commas.
--
-- reads: _properties
CREATE VIEW run_properties AS
SELECT run_id, key, array_to_string(list_sort(array_agg(value)), ', ') AS value
FROM _properties
WHERE NOT starts_with(key, '_')
GROUP BY run_id, key;
