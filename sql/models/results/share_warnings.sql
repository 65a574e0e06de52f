-- One row per run and warning of contract.share_warnings whose ops take enough of its device time.
--
-- reads: _ops, _summaries, contract.share_warnings
-- when: FROM contract.share_warnings
INSERT INTO _model_warnings BY NAME
SELECT
    o.run_id,
    d.code,
    format('{:.0f}% of device time ', 100 * sum(o.wall_ps) / s.busy_ps) || d.message AS message
FROM contract.share_warnings AS d
INNER JOIN _ops AS o USING (op_id)
INNER JOIN _summaries AS s USING (run_id)
WHERE s.busy_ps > 0
GROUP BY o.run_id, s.busy_ps, d.code, d.least_pct, d.message
HAVING sum(o.wall_ps) > 0 AND 100 * sum(o.wall_ps) >= d.least_pct * s.busy_ps;
