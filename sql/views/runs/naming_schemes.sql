-- One row per run, with the settings that decide how its ops are named: framework and with_stack.
--
-- reads: _properties, _runs
CREATE VIEW _naming_schemes AS
SELECT r.run_id, concat_ws(' ', min(p.value), max(p.value)) AS naming
FROM _runs AS r
LEFT JOIN _properties AS p ON r.run_id = p.run_id AND p.key IN ('framework', 'with_stack')
GROUP BY r.run_id;
