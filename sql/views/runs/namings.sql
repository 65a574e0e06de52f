-- One row per run, with what its ops' names depend on beside the program itself.
--
-- reads: _properties, _runs
CREATE VIEW _namings AS
SELECT r.run_id, concat_ws(' ', min(p.value), max(p.value)) AS naming
FROM _runs AS r
LEFT JOIN _properties AS p ON r.run_id = p.run_id AND p.key IN ('framework', 'with_stack')
GROUP BY r.run_id;
