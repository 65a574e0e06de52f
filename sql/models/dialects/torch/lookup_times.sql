-- One row per operator, and per launch call on a thread with ranges. A call is placed by its
-- middle, as old traces round times to microseconds.
--
-- reads: torch.events, torch.inferred_helpers, torch.launch_calls, torch.ranges
CREATE VIEW torch.lookup_times AS
SELECT *, from_ps + 1 AS to_ps
FROM (
    SELECT
        line_id AS thread_id, start_ps AS from_ps, event_id, kind_id, TRUE AS is_operator, line_id
    FROM torch.events
    WHERE role = 'operator'
    UNION ALL
    SELECT
        coalesce(t.main_line_id, line_id), c.start_ps // 2 + c.end_ps // 2, c.event_id, c.kind_id,
        FALSE, line_id
    FROM torch.launch_calls AS c
    LEFT JOIN torch.inferred_helpers AS t USING (line_id)
    WHERE line_id IN (SELECT r.thread_id FROM torch.ranges AS r) OR t.line_id IS NOT NULL
);
