-- One row per thread that launches kernels on behalf of another, on a host with no operator events.
-- PyTorch's backward pass runs so, inside the ranges of the thread that called it. The signs: only
-- these two threads use the busiest stream, the helper begins later, and they never launch at once.
--
-- reads: torch.events, torch.kinds, torch.launch_calls
-- when: FROM torch.kinds WHERE role = 'call'
--   AND host_id NOT IN (SELECT host_id FROM torch.kinds WHERE role = 'operator')
CREATE TABLE torch.inferred_helpers (line_id INTEGER, main_line_id INTEGER);

INSERT INTO torch.inferred_helpers BY NAME
WITH users AS MATERIALIZED (
    SELECT
        host_id,
        e.line_id AS stream_id,
        c.line_id,
        count(*) AS kernels,
        min(c.start_ps) AS first_ps
    FROM torch.events AS e
    INNER JOIN torch.launch_calls AS c USING (host_id, correlation_id)
    ANTI JOIN (FROM torch.kinds WHERE role = 'operator') USING (host_id)
    WHERE e.role = 'kernel'
    GROUP BY ALL
),

pairs AS MATERIALIZED (
    SELECT
        host_id, arg_min(line_id, first_ps) AS main_line_id, arg_max(line_id, first_ps) AS line_id
    FROM users
    GROUP BY host_id, stream_id
    QUALIFY
        row_number() OVER (PARTITION BY host_id ORDER BY sum(kernels) DESC, stream_id ASC) = 1
        AND count(*) = 2
),

clashes AS (
    SELECT host_id
    FROM torch.launch_calls AS c
    INNER JOIN pairs AS p USING (host_id)
    WHERE c.line_id IN (p.line_id, p.main_line_id)
    WINDOW in_time AS (PARTITION BY host_id ORDER BY c.start_ps)
    QUALIFY lag(c.end_ps) OVER in_time > c.start_ps AND lag(c.line_id) OVER in_time <> c.line_id
)

SELECT line_id, main_line_id FROM pairs ANTI JOIN clashes USING (host_id);
