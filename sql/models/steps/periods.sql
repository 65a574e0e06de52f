-- One row per run whose main program ran twice in a row, with the time from one start to the next.
-- A median hides a stall that only some executions have. So there is also the mean of the steady
-- periods, without other programs' work, and without the longest, which may be a checkpoint.
--
-- reads: contract.blind_spots, steps.compile_waits, steps.executions, timing.launch_times
-- when: FROM steps.executions WHERE step > 0
CREATE TABLE steps.periods (
    run_id VARCHAR,
    periods BIGINT,
    period_ps DOUBLE,
    period_spread_ps DOUBLE,
    compile_ps DOUBLE,
    mean_period_ps DOUBLE,
    mean_period_stddev_ps DOUBLE
);

INSERT INTO steps.periods BY NAME
WITH worked AS (
    SELECT
        launch_id,
        sum(wall_ps) OVER (PARTITION BY device_id ORDER BY start_ps, launch_id) - wall_ps
            AS before_ps
    FROM timing.launch_times
),

intervals AS MATERIALIZED (
    SELECT
        e.*,
        lead(e.start_ps) OVER in_order - e.start_ps AS period_ps,
        lead(w.before_ps) OVER in_order - w.before_ps - e.wall_ps AS others_ps
    FROM steps.executions AS e
    INNER JOIN worked AS w USING (launch_id)
    WINDOW in_order AS (PARTITION BY e.device_id ORDER BY e.step)
),

waited AS (
    SELECT i.launch_id, sum(c.recurring_ps) AS compile_ps, bool_or(c.has_others) AS has_others
    FROM steps.compile_waits AS c
    ASOF INNER JOIN intervals AS i ON c.device_id = i.device_id AND c.start_ps >= i.start_ps
    GROUP BY ALL
),

series AS (
    SELECT
        i.run_id,
        avg(i.period_ps) AS one_ps,
        avg(i.period_ps - i.others_ps) AS own_ps,
        avg(coalesce(w.compile_ps, 0)) AS waited_ps,
        bool_and(i.status = 'steady') AS is_steady
    FROM intervals AS i
    LEFT JOIN waited AS w USING (launch_id)
    ANTI JOIN contract.blind_spots AS b
        ON i.device_id = b.lane_id AND b.start_ps < i.start_ps + i.period_ps
            AND b.end_ps > i.start_ps
    WHERE i.period_ps > 0 AND i.status <> 'cut' AND w.has_others IS NOT TRUE
    GROUP BY i.run_id, i.step
),

ranked AS (
    SELECT
        *,
        is_steady
        AND row_number() OVER (PARTITION BY run_id, is_steady ORDER BY own_ps DESC) > 1 AS is_usual
    FROM series
)

SELECT
    run_id,
    count(*) AS periods,
    median(one_ps) AS period_ps,
    if(count(*) > 1, round(1.4826 * mad(one_ps)), NULL) AS period_spread_ps,
    median(waited_ps) AS compile_ps,
    round(avg(own_ps) FILTER (is_usual)) AS mean_period_ps,
    round(stddev_samp(own_ps) FILTER (is_usual)) AS mean_period_stddev_ps
FROM ranked
GROUP BY run_id;
