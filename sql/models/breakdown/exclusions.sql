-- One row per device and step, with the reason, if any, why it cannot be a steady step. Devices
-- wait for each other, so a compilation or an evaluation on one excludes the step on all. A soft
-- reason is ignored if it would leave the run with no steps. Those are a program's first run, a
-- loss of under 1% of the step's record, and a quarter of the step spent loading kernels.
--
-- reads: breakdown.idle, breakdown.step_times, contract.interruptions
CREATE TABLE breakdown.exclusions AS
WITH loading AS (
    SELECT step_id, sum(idle_ps) AS idle_ps
    FROM breakdown.idle
    WHERE cause = 'compile' AND name IN (SELECT i.name FROM contract.interruptions AS i)
    GROUP BY step_id
),

reasons AS (
    SELECT
        t.*,
        CASE
            WHEN bool_or(list_contains(t.disturbances, 'compile')) OVER same_step THEN 'compile'
            WHEN NOT t.is_whole OR u.idle_ps > t.duration_ps / 100 THEN 'cut'
            WHEN bool_or(list_contains(t.disturbances, 'mixed')) OVER same_step THEN 'mixed'
        END AS hard_reason,
        CASE
            WHEN u.step_id IS NOT NULL THEN 'cut'
            WHEN bool_or(l.idle_ps > t.duration_ps / 4) OVER same_step THEN 'warmup'
            WHEN bool_or(list_contains(t.disturbances, 'first run')) OVER same_step THEN 'compile'
        END AS soft_reason
    FROM breakdown.step_times AS t
    LEFT JOIN (FROM breakdown.idle WHERE cause IS NULL) AS u USING (step_id)
    LEFT JOIN loading AS l USING (step_id)
    WINDOW same_step AS (PARTITION BY t.run_id, t.step)
)

SELECT
    * EXCLUDE (hard_reason, soft_reason),
    coalesce(
        hard_reason,
        if(
            bool_or(coalesce(hard_reason, soft_reason) IS NULL) OVER (PARTITION BY run_id),
            soft_reason,
            NULL
        )
    ) AS reason
FROM reasons;
