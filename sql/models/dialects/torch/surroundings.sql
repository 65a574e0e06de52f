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

-- The last value that is not NULL would take quadratic time where a family is rare.
states AS (
    SELECT
        line_id,
        at_ps,
        arg_max(if(family = 'operator', inner_id, NULL), at_ps) OVER so_far AS operator_id,
        arg_max(if(family = 'backward', inner_id, NULL), at_ps) OVER so_far AS backward_id,
        arg_max(if(family = 'collective', inner_id, NULL), at_ps) OVER so_far AS collective_id,
        arg_max(if(family = 'scope', inner_id, NULL), at_ps) OVER so_far AS scope_event_id,
        arg_max(if(family = 'source', inner_id, NULL), at_ps) OVER so_far AS source_id
    FROM (SELECT *, coalesce(event_id, -1) AS inner_id FROM torch.stretches WHERE lasts)
    WINDOW so_far AS (PARTITION BY line_id ORDER BY at_ps)
)

SELECT m.*, s.* EXCLUDE (line_id, at_ps)
FROM moments AS m
ASOF LEFT JOIN states AS s ON m.line_id = s.line_id AND m.at_ps >= s.at_ps;
