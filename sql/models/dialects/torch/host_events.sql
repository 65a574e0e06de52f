-- One row per occurrence of a host op: an operator in its place, an annotation or an API call.
--
-- reads: torch.call_contexts, torch.events, torch.kernel_uses, torch.kinds
CREATE TABLE torch.host_events AS
WITH names AS (
    SELECT kind_id, dense_rank() OVER (ORDER BY run_id, role, label) AS name_id
    FROM torch.kinds
    WHERE role IN ('operator', 'annotation', 'collective', 'wrapper', 'step', 'call')
),

placed AS MATERIALIZED (
    SELECT
        e.event_id,
        e.line_id,
        e.start_ps,
        e.end_ps,
        kind_id,
        n.name_id,
        coalesce(if(e.role = 'operator', p.scope_id, NULL), 0) AS scope_id,
        coalesce(if(e.role = 'operator', p.phase, NULL), 'forward') AS phase
    FROM torch.events AS e
    INNER JOIN names AS n USING (kind_id)
    LEFT JOIN torch.call_contexts AS p USING (event_id)
),

ids AS (
    SELECT
        name_id,
        scope_id,
        phase,
        (
            coalesce((SELECT max(u.op_id) FROM torch.kernel_uses AS u), ops_so_far())
            + row_number() OVER (ORDER BY name_id, min(event_id))
        )::INTEGER AS op_id
    FROM placed
    GROUP BY name_id, scope_id, phase
)

SELECT * EXCLUDE (name_id) FROM placed INNER JOIN ids USING (name_id, scope_id, phase);
