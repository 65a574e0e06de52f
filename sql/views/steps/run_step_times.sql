-- One row per run that has steps, with its step times in the same form for every format. Before
-- format 3, a run could have two rows of _step_times. On the basis `execution`, its mean was then
-- busy time, and throughput came from its period: hence `throughput_ps`.
--
-- reads: _step_times, _summaries
CREATE VIEW _run_step_times AS
SELECT
    t.run_id, t.basis, t.name, t.steps, t.mean_ps, t.stddev_ps, t.busy_stddev_ps, t.error_ps,
    t.idle_ps, t.between_ps, t.outside_ps, t.exposed_ps, t.stall_ps, t.stall_step,
    least(coalesce(t.compile_ps, 0), coalesce(t.idle_ps, 0)) AS compile_ps,
    t.mean_ps - coalesce(t.idle_ps, 0) AS busy_ps,
    CASE WHEN t.basis = 'step' THEN coalesce(t.period_ps, t.mean_ps) ELSE t.period_ps END
        AS period_ps,
    CASE WHEN t.periods IS NULL THEN t.mean_ps ELSE t.period_ps END AS throughput_ps
FROM _step_times AS t
INNER JOIN _summaries AS s ON t.run_id = s.run_id AND t.basis = s.step_basis;
