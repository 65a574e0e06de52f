-- One row per operator and launch call, with the innermost event of each layer around it. An
-- operator counts as enclosing itself.
--
-- reads: torch.lookup_times, torch.ranges
-- sweep: stretches(torch.ranges, torch.lookup_times)
CREATE TABLE torch.enclosing_ranges (
    event_id INTEGER,
    kind_id INTEGER,
    line_id INTEGER,
    thread_id INTEGER,  -- the line of the thread that it works for
    at_ps BIGINT,
    operator_id INTEGER,
    operator_kind INTEGER,
    backward_id INTEGER,
    backward_kind INTEGER,
    backward_start_ps BIGINT,
    collective_kind INTEGER,
    scope_event_id INTEGER,
    source_kind INTEGER
);

INSERT INTO torch.enclosing_ranges
SELECT
    event_id,
    kind_id,
    line_id,
    thread_id,
    from_ps,
    if(is_operator, event_id, nullif(operator_id, -1)),
    if(is_operator, kind_id, nullif(operator_kind, -1)),
    nullif(backward_id, -1),
    nullif(backward_kind, -1),
    if(backward_id = -1, NULL, backward_start_ps),
    nullif(collective_kind, -1),
    nullif(scope_id, -1),
    nullif(source_kind, -1)
FROM swept;
