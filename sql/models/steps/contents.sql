-- One row per step, with the main work items in it. No later step marks the end of the last one. So
-- after its own items, it takes as many more as the other steps usually have, but stops at an item
-- that no other step has. It takes all the rest if that makes it equal to another step.
--
-- reads: steps.mixed_steps, steps.starts, steps.whole_launches, steps.work_items
-- when: FROM steps.starts
CREATE TABLE steps.contents AS
WITH placed AS MATERIALIZED (
    SELECT b.*, c.step_id, c.own_items, c.next_ps IS NULL AS is_last
    FROM (FROM steps.work_items WHERE is_main) AS b
    ASOF INNER JOIN steps.starts AS c ON b.device_id = c.device_id AND b.start_ps >= c.start_ps
),

mixed AS (
    SELECT step_id
    FROM steps.starts
    SEMI JOIN steps.mixed_steps USING (host_id, position)
    WHERE basis = 'step'
),

counted AS (
    SELECT
        device_id,
        is_last,
        count(*) - own_items AS items,
        count(*) OVER (PARTITION BY device_id, sum(hash(symbol_id))) > 1 AS equals_another
    FROM placed
    WHERE is_last OR step_id NOT IN (FROM mixed)
    GROUP BY device_id, step_id, own_items, is_last
),

usual AS (
    SELECT
        device_id,
        greatest(
            quantile_disc(items, 0.5) FILTER (NOT is_last),
            max(items) FILTER (is_last AND equals_another),
            0
        ) AS further_items
    FROM counted
    GROUP BY device_id
),

ends AS (
    SELECT device_id, min(start_ps) AS limit_ps, min(host_ps) AS host_limit_ps
    FROM (
        SELECT
            p.*,
            row_number() OVER (PARTITION BY device_id ORDER BY p.start_ps) - p.own_items AS further
        FROM placed AS p
        LEFT JOIN usual AS u USING (device_id)
        LEFT JOIN (SELECT DISTINCT symbol_id AS known_id FROM placed WHERE NOT is_last) AS k
            ON p.symbol_id = k.known_id
        WHERE p.is_last
        QUALIFY further > if(k.known_id IS NULL, 0, coalesce(u.further_items, 0))
    )
    GROUP BY device_id
),

held AS MATERIALIZED (
    SELECT p.*
    FROM placed AS p
    LEFT JOIN ends AS e USING (device_id)
    WHERE coalesce(p.start_ps < e.limit_ps, TRUE)
),

-- A first step may set things up, as an optimizer does its state.
lacking AS (
    SELECT c.step_id, h.work_id
    FROM held AS h
    INNER JOIN steps.starts AS c ON h.step_id = c.step_id + 1 AND c.is_first
    EXCEPT
    SELECT step_id, work_id FROM held
),

summed AS (
    SELECT
        h.step_id,
        count(*) AS items,
        max(h.end_ps) AS main_end_ps,
        max(h.host_ps) AS last_host_ps,
        sum(hash(h.symbol_id, h.span_count)) AS signature,
        sum(h.work_id) AS work,
        bool_and(h.launch_id IS NULL OR w.launch_id IS NOT NULL) AS has_whole_launches
    FROM held AS h
    LEFT JOIN steps.whole_launches AS w USING (launch_id)
    GROUP BY h.step_id
)

SELECT
    c.*,
    s.* EXCLUDE (step_id, items, main_end_ps),
    coalesce(s.items, 0) AS items,
    coalesce(s.main_end_ps, c.own_end_ps) AS main_end_ps,
    e.limit_ps,
    e.host_limit_ps,
    c.is_first AND step_id NOT IN (SELECT l.step_id FROM lacking AS l) AS covers_next_step
FROM steps.starts AS c
LEFT JOIN summed AS s USING (step_id)
LEFT JOIN ends AS e USING (device_id);
