-- One row per kind of event and op. An op is what XProf counts occurrences of: an instruction of a
-- program, one kernel of a TensorFlow op, or a host op.
--
-- reads: xla.labels, xplane.host_labels, xplane.kinds, xplane.op_strings
CREATE TABLE xplane.kind_ops AS
WITH labelled AS (
    SELECT
        l.*,
        'device' AS side,
        coalesce(joined_names(l.stands_for), p.op_name, l.hlo_op, l.event_name) AS op_name,
        coalesce(nullif(p.op_type, ''), 'Unknown') AS op_type,
        coalesce(l.hlo_op, l.event_name) AS unit
    FROM xla.labels AS l
    LEFT JOIN xplane.op_strings AS p USING (op_string)
    UNION ALL BY NAME
    SELECT
        l.kind_id,
        l.op_index,
        'host' AS side,
        'op' AS kind,
        FALSE AS is_recovered,
        l.activity,
        if(l.given_type IS NULL, p.op_name, l.op_string) AS op_name,
        coalesce(l.given_type, p.op_type, '') AS op_type
    FROM xplane.host_labels AS l
    LEFT JOIN xplane.op_strings AS p USING (op_string)
    WHERE NOT l.must_parse OR p.op_type IS NOT NULL
)

SELECT
    *,
    (
        ops_so_far() + dense_rank() OVER (
            ORDER BY
                run_id, side, op_name, kind, is_recovered, program_id, program, unit, stands_for
        )
    )::INTEGER AS op_id
FROM labelled
INNER JOIN (SELECT kind_id, run_id FROM xplane.kinds) USING (kind_id);
