-- One row per slow step, with its part as a cause of idle time, or else as a class.
--
-- reads: _slow_steps, _steps
CREATE VIEW _slow_step_causes AS
WITH steps AS (
    SELECT
        s.run_id,
        s.step,
        s.extra_ps / 1e6 AS extra_us,
        s.name,
        s.is_as_next_begins,
        CASE WHEN starts_with(s.part, 'idle: ') THEN substring(s.part, 7) END AS cause,
        CASE WHEN NOT starts_with(s.part, 'idle: ') THEN s.part END AS part
    FROM _slow_steps AS s
),

statuses AS (
    SELECT run_id, step, bool_or(status = 'stall') AS stalls FROM _steps GROUP BY run_id, step
)

SELECT s.*, t.stalls
FROM steps AS s
INNER JOIN statuses AS t ON s.run_id = t.run_id AND s.step = t.step;
