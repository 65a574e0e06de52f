-- One row per host op of a host that did not run JAX. An event may stand for two: one by its name,
-- if that parses, and one by its tf_op stat.
--
-- reads: jax.hosts, xplane.kinds
INSERT INTO xplane.host_labels BY NAME
WITH tensorflow AS (
    FROM xplane.kinds
    WHERE platform = 'host' AND host_id NOT IN (FROM jax.hosts)
)

SELECT
    kind_id,
    0 AS op_index,
    name AS op_string,
    CASE WHEN stats['_ipl_stage_id'] IS NOT NULL THEN coalesce(stats['_ipl_stage_cat'], '') END
        AS given_type,
    stats['_ipl_stage_id'] IS NULL AS must_parse
FROM tensorflow
UNION ALL
SELECT kind_id, 1 AS op_index, stats['tf_op'] AS op_string, NULL AS given_type, FALSE AS must_parse
FROM tensorflow
WHERE stats['tf_op'] <> '';
