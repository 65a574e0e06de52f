-- One row per operator and launch call, with its operator, scope, phase and source line. Backward
-- work takes the scope and line of its forward operator. A module called from the backward pass is
-- being recomputed. A graph's kernels are not credited to the operator that replays the graph.
--
-- reads: _lines, _properties, torch.enclosing_ranges, torch.forward_links, torch.grad_enabled_ops,
--   torch.inferred_helpers, torch.kinds, torch.scope_events
CREATE TABLE torch.call_contexts AS
WITH autograd_threads AS (
    SELECT line_id
    FROM _lines
    SEMI JOIN (FROM _properties WHERE key = 'framework' AND value = 'pytorch') USING (run_id)
    SEMI JOIN torch.inferred_helpers USING (line_id)
),

own AS MATERIALIZED (
    SELECT
        s.event_id,
        s.backward_id,
        if(k.replays, NULL, s.operator_id) AS operator_id,
        if(k.replays, NULL, s.operator_kind) AS operator_kind,
        s.collective_kind,
        coalesce(s.source_kind, if(k.replays, NULL, s.operator_kind)) AS source_kind,
        CASE
            WHEN m.is_module AND m.start_ps > s.backward_start_ps THEN 'remat'
            WHEN t.recomputes AND s.at_ps < t.end_ps AND t.start_ps > s.backward_start_ps
                THEN 'remat'
            WHEN s.backward_id IS NOT NULL OR a.line_id IS NOT NULL THEN 'backward'
            ELSE 'forward'
        END::ENUM('forward', 'backward', 'remat') AS phase,
        coalesce(m.is_module OR t.is_forward AND s.at_ps < t.end_ps, FALSE) AS is_in_model,
        if(phase = 'remat', m.first_scope_id, m.scope_id) AS scope_id
    FROM torch.enclosing_ranges AS s
    ASOF LEFT JOIN torch.grad_enabled_ops AS t ON s.thread_id = t.line_id AND s.at_ps >= t.start_ps
    INNER JOIN torch.kinds AS k ON s.kind_id = k.kind_id
    LEFT JOIN autograd_threads AS a ON s.line_id = a.line_id
    LEFT JOIN torch.scope_events AS m ON s.scope_event_id = m.event_id
),

linked AS (
    SELECT l.backward_id, f.scope_id, f.source_kind
    FROM torch.forward_links AS l
    INNER JOIN own AS f ON l.forward_id = f.event_id
)

SELECT
    o.event_id,
    o.operator_id,
    o.operator_kind,
    o.collective_kind,
    o.phase,
    o.is_in_model,
    o.phase = 'backward' AND f.backward_id IS NOT NULL AS follows,
    coalesce(if(follows, f.scope_id, o.scope_id), 0) AS scope_id,
    if(follows, f.source_kind, o.source_kind) AS source_kind
FROM own AS o
LEFT JOIN linked AS f ON o.backward_id = f.backward_id;
