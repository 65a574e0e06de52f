-- One row per operator and launch call, with the innermost event of each family around it. A call
-- is placed by its middle, as old traces round times to microseconds.
--
-- reads: torch.events, torch.launch_calls, torch.stretches, torch.turn_takers
CREATE TABLE torch.surroundings AS
WITH moments AS (
    SELECT line_id, start_ps AS at_ps, event_id AS own_id FROM torch.events WHERE role = 'operator'
    UNION ALL
    SELECT coalesce(t.main_line_id, line_id), c.start_ps // 2 + c.end_ps // 2, c.event_id
    FROM torch.launch_calls AS c
    LEFT JOIN torch.turn_takers AS t USING (line_id)
    UNION ALL BY NAME
    SELECT line_id, at_ps, family, coalesce(event_id, -1) AS inner_id
    FROM torch.stretches
    WHERE lasts
)

SELECT
    own_id AS event_id,
    line_id,
    at_ps,
    last_value(if(family = 'operator', inner_id, NULL) IGNORE NULLS) OVER so_far AS operator_id,
    last_value(if(family = 'backward', inner_id, NULL) IGNORE NULLS) OVER so_far AS backward_id,
    last_value(if(family = 'collective', inner_id, NULL) IGNORE NULLS) OVER so_far AS collective_id,
    last_value(if(family = 'scope', inner_id, NULL) IGNORE NULLS) OVER so_far AS scope_event_id,
    last_value(if(family = 'source', inner_id, NULL) IGNORE NULLS) OVER so_far AS source_id
FROM moments
WINDOW so_far AS (PARTITION BY line_id ORDER BY at_ps, own_id NULLS FIRST ROWS UNBOUNDED PRECEDING)
QUALIFY own_id IS NOT NULL;
