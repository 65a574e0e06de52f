-- One row per run and fact that could explain a difference between runs.
--
-- key: model, device_kind, device_count, host_count, source, step_name, input_shapes, a key of
--   run_properties, or label. and a label's key.
-- value: Its value, as text.
CREATE VIEW run_facts AS
WITH labelled AS (
    SELECT run_id, unnest(map_entries(labels)) AS entry FROM _runs
),

facts AS (
    SELECT run_id, 'model' AS key, model AS value FROM runs
    UNION ALL
    SELECT run_id, 'device_kind', device_kind FROM runs
    UNION ALL
    SELECT run_id, 'device_count', cast(device_count AS VARCHAR) FROM runs
    UNION ALL
    SELECT run_id, 'host_count', cast(host_count AS VARCHAR) FROM runs
    UNION ALL
    SELECT run_id, 'source', source FROM runs
    UNION ALL
    SELECT run_id, 'step_name', step_name FROM runs
    UNION ALL
    SELECT run_id, 'input_shapes', input_shapes FROM _summaries
    UNION ALL
    SELECT run_id, key, value FROM run_properties
    WHERE key <> 'device_kind' AND NOT starts_with(key, 'report.')
    UNION ALL
    SELECT l.run_id, 'label.' || l.entry.key, l.entry.value FROM labelled AS l
)

SELECT run_id, key, value FROM facts WHERE value IS NOT NULL;
