-- One row per op, described by the first of its kinds. A column of xla.labels reaches _ops from
-- here unless it is excluded.
--
-- reads: xplane.kind_ops
CREATE TABLE xplane.described_ops AS
SELECT
    * EXCLUDE (
        kind_id, op_index, unit, device_id, platform, event_name, op_string, has_hlo, in_graph,
        is_entry, is_control_flow, caller, started_by, is_module_certain, is_overlapped
    ) REPLACE (min(activity) OVER same_op AS activity),
    op_string IS NULL AND side = 'device' AND collective IS NULL AS is_nameless,
    op_string IS NOT NULL AND side = 'device' AS is_path
FROM xplane.kind_ops
WINDOW same_op AS (PARTITION BY op_id)
QUALIFY row_number() OVER (same_op ORDER BY op_type = '', kind_id) = 1;
