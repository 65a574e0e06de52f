-- One row per operator and launch call on a thread with ranges, with the innermost event of each
-- family around it. A call is placed by its middle, as old traces round times to microseconds.
--
-- reads: torch.events, torch.launch_calls, torch.stretches, torch.turn_takers
CREATE TABLE torch.surroundings AS
WITH moments AS (
    SELECT line_id, start_ps AS at_ps, event_id, kind_id, role, line_id AS own_line_id
    FROM torch.events
    WHERE role = 'operator'
    UNION ALL
    SELECT
        coalesce(t.main_line_id, line_id), c.start_ps // 2 + c.end_ps // 2, c.event_id, c.kind_id,
        'call', line_id
    FROM torch.launch_calls AS c
    LEFT JOIN torch.turn_takers AS t USING (line_id)
    WHERE coalesce(t.main_line_id, line_id) IN (SELECT s.line_id FROM torch.stretches AS s)
        OR t.line_id IS NOT NULL
),

-- A later change has a greater number, with the event in its low half. The last value that is not
-- NULL would be simpler, but takes quadratic time where a family is rare.
changes AS (
    SELECT
        line_id,
        at_ps,
        family,
        (row_number() OVER (PARTITION BY line_id ORDER BY at_ps) << 32) + coalesce(event_id + 1, 0)
            AS change
    FROM torch.stretches
    WHERE lasts
),

states AS (
    SELECT
        line_id,
        at_ps,
        event_in(max(if(family = 'operator', change, NULL)) OVER so_far) AS operator_id,
        event_in(max(if(family = 'backward', change, NULL)) OVER so_far) AS backward_id,
        event_in(max(if(family = 'collective', change, NULL)) OVER so_far) AS collective_id,
        event_in(max(if(family = 'scope', change, NULL)) OVER so_far) AS scope_event_id,
        event_in(max(if(family = 'source', change, NULL)) OVER so_far) AS source_id
    FROM changes
    WINDOW so_far AS (PARTITION BY line_id ORDER BY at_ps)
)

SELECT m.*, s.* EXCLUDE (line_id, at_ps)
FROM moments AS m
ASOF LEFT JOIN states AS s ON m.line_id = s.line_id AND m.at_ps >= s.at_ps;
