-- One row per gap between a device's launches in which its host compiled.
--
-- reads: steps.compilations, timing.devices, timing.launch_times
-- when: FROM steps.compilations
CREATE TABLE steps.compile_waits (
    device_id INTEGER,
    start_ps BIGINT,
    launch_id BIGINT,  -- the one that ends the gap
    recurring_ps BIGINT,  -- how long it waited for compilations that recur
    has_others BOOLEAN
);

INSERT INTO steps.compile_waits BY NAME
WITH gaps AS (
    SELECT
        device_id,
        d.host_id,
        l.launch_id,
        max(l.end_ps) OVER (
            PARTITION BY device_id ORDER BY l.start_ps, l.launch_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS since_ps,
        l.start_ps AS until_ps
    FROM timing.launch_times AS l
    INNER JOIN timing.devices AS d USING (device_id)
    QUALIFY since_ps < until_ps
)

SELECT
    g.device_id,
    g.since_ps AS start_ps,
    g.launch_id,
    least(
        sum(if(
            c.recurs,
            least(c.start_ps + c.duration_ps, g.until_ps) - greatest(c.start_ps, g.since_ps),
            0
        )),
        g.until_ps - g.since_ps
    ) AS recurring_ps,
    NOT bool_and(c.recurs) AS has_others
FROM gaps AS g
INNER JOIN steps.compilations AS c
    ON g.host_id = c.host_id AND c.start_ps < g.until_ps AND c.start_ps + c.duration_ps > g.since_ps
GROUP BY g.device_id, g.launch_id, g.since_ps, g.until_ps;
