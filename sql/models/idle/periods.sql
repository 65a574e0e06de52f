-- One row per device and steady period, on each basis, with its idle time and its weight in the
-- run's mean. Between executions the longest is left out, as it may hold a checkpoint.
--
-- reads: contract.blind_spots, steps.device_steps, steps.executions, timing.launch_times
CREATE TABLE idle.periods AS
WITH worked AS (
    SELECT
        launch_id,
        sum(wall_ps) OVER (PARTITION BY device_id ORDER BY start_ps, launch_id) - wall_ps
            AS before_ps
    FROM timing.launch_times
),

intervals AS (
    SELECT
        e.run_id,
        e.device_id,
        e.start_ps,
        lead(e.start_ps) OVER in_order AS end_ps,
        end_ps - e.start_ps - (lead(w.before_ps) OVER in_order - w.before_ps) AS idle_ps
    FROM steps.executions AS e
    INNER JOIN worked AS w USING (launch_id)
    WINDOW in_order AS (PARTITION BY e.device_id ORDER BY e.step)
    QUALIFY e.status = 'steady' AND end_ps IS NOT NULL
),

periods AS (
    SELECT i.*, 'execution' AS basis
    FROM intervals AS i
    ANTI JOIN contract.blind_spots AS b
        ON i.device_id = b.lane_id AND i.end_ps > b.start_ps AND i.start_ps < b.end_ps
    QUALIFY
        count(*) OVER (PARTITION BY i.device_id) < 3
        OR row_number() OVER (PARTITION BY i.device_id ORDER BY i.idle_ps DESC, i.start_ps ASC) > 1
    UNION ALL
    SELECT
        run_id, device_id, start_ps, start_ps + duration_ps, duration_ps - busy_ps - between_ps,
        'step'
    FROM steps.device_steps
    WHERE status = 'steady'
)

SELECT *, 1 / count(*) OVER (PARTITION BY run_id, basis) AS weight FROM periods;
