-- The rows of phase_stats for a part of a run, as in _part_ops.
--
-- reads: _part_ops
CREATE MACRO _phase_stats(per, of_program, of_number) AS TABLE
    WITH phases AS (
        SELECT
            run_id,
            training_phase AS phase,
            sum(wall_ps) AS wall_ps,
            sum(CASE WHEN step_basis <> 'capture' THEN coalesce(per_step_ps, 0) END) AS step_ps
        FROM _part_ops(per, of_program, of_number)
        WHERE side = 'device' AND kind <> 'idle'
        GROUP BY run_id, training_phase
    )

    SELECT
        run_id,
        phase,
        wall_ps / 1e6 AS wall_time_us,
        step_ps / 1e6 AS wall_time_per_step_us,
        100 * (wall_ps / nullif(sum(wall_ps) OVER (PARTITION BY run_id), 0)) AS wall_pct,
        100 * (step_ps / nullif(sum(step_ps) OVER (PARTITION BY run_id), 0)) AS step_pct,
        CASE
            WHEN phase IS NULL THEN 'The run has no timeline, or an older opledger stored it.'
        END AS note
    FROM phases;
