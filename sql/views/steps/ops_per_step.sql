-- One row per run and op, with its time and calls in the mean steady step on one device. Before
-- format 3, runs on the basis `execution` stored these in other columns.
--
-- reads: _ops, _summaries
CREATE VIEW _ops_per_step AS
SELECT
    o.*,
    s.step_basis,
    CASE s.step_basis
        WHEN 'step' THEN o.step_wall_ps
        ELSE coalesce(o.step_wall_ps, o.execution_wall_ps)
    END AS per_step_ps,
    CASE s.step_basis
        WHEN 'step' THEN o.step_calls
        ELSE coalesce(o.step_calls, o.execution_calls)
    END AS per_step_calls
FROM _ops AS o
INNER JOIN _summaries AS s ON o.run_id = s.run_id;
