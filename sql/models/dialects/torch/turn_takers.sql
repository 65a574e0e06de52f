-- One row per thread that launches kernels for another, on a host without operators to say so. It
-- is the only other thread that launches any, it begins later, and the two never launch at once.
-- PyTorch's backward pass runs so, inside the ranges of the thread that called it.
--
-- reads: torch.kinds, torch.launch_calls
-- when: FROM torch.kinds WHERE role = 'call'
--   AND host_id NOT IN (SELECT host_id FROM torch.kinds WHERE role = 'operator')
CREATE TABLE torch.turn_takers (line_id INTEGER, main_line_id INTEGER);

INSERT INTO torch.turn_takers BY NAME
WITH launches AS (
    SELECT c.host_id, c.line_id, c.start_ps, c.end_ps
    FROM torch.launch_calls AS c
    SEMI JOIN (FROM torch.kinds WHERE regexp_matches(name, 'Launch')) USING (kind_id)
    ANTI JOIN (FROM torch.kinds WHERE role = 'operator') USING (host_id)
),

pairs AS MATERIALIZED (
    SELECT host_id, arg_min(line_id, first_ps) AS main_line_id, arg_max(line_id, first_ps) AS line_id
    FROM (SELECT host_id, line_id, min(start_ps) AS first_ps FROM launches GROUP BY ALL)
    GROUP BY host_id
    HAVING count(*) = 2
),

clashes AS (
    SELECT host_id
    FROM launches
    SEMI JOIN pairs USING (host_id)
    WINDOW in_time AS (PARTITION BY host_id ORDER BY start_ps)
    QUALIFY lag(end_ps) OVER in_time > start_ps AND lag(line_id) OVER in_time <> line_id
)

SELECT line_id, main_line_id FROM pairs ANTI JOIN clashes USING (host_id);
