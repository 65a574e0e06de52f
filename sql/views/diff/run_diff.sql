-- The headline of a comparison, in one row. Like the other diffs, it takes two names or ids, and
-- one that is unknown is an error.
--
-- base_run_id: The first run.
-- new_run_id: The second run.
-- basis: capture, unless both have steps. Then the weaker of their bases.
-- base_us: The first run's step time or, for capture, its busy time, in µs.
-- new_us: The second run's, in µs.
-- base_outside_us: The first run's device work outside its steps, in all, in µs.
-- new_outside_us: The second run's, in µs.
-- base_busy_us: base_us without idle time, in µs.
-- new_busy_us: The same of new_us, in µs.
-- base_period_us: The first run's median step, in µs.
-- new_period_us: The second run's, in µs.
--
-- reads: _named_run, step_times
CREATE MACRO run_diff(base, run) AS TABLE
    WITH base_times AS (
        SELECT * FROM step_times WHERE run_id = (SELECT n.run_id FROM _named_run(base) AS n)
    ),

    new_times AS (
        SELECT * FROM step_times WHERE run_id = (SELECT n.run_id FROM _named_run(run) AS n)
    )

    SELECT
        b.run_id AS base_run_id,
        n.run_id AS new_run_id,
        CASE WHEN 'step' IN (b.basis, n.basis) THEN least(b.basis, n.basis)
            ELSE greatest(b.basis, n.basis)
        END AS basis,
        b.time_us AS base_us,
        n.time_us AS new_us,
        n.time_us - b.time_us AS delta_us,
        100 * (n.time_us - b.time_us) / nullif(b.time_us, 0) AS change_pct,
        b.outside_us AS base_outside_us,
        n.outside_us AS new_outside_us,
        b.busy_us AS base_busy_us,
        n.busy_us AS new_busy_us,
        b.period_us AS base_period_us,
        n.period_us AS new_period_us
    FROM base_times AS b
    INNER JOIN new_times AS n ON (b.basis = 'capture') = (n.basis = 'capture')
    ORDER BY b.strength DESC
    LIMIT 1;
