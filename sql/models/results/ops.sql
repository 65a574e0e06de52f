-- One row per op of a run, across its devices and hosts.
--
-- reads: breakdown.op_means, breakdown.op_waits, contract.ops, contract.spans,
--   contract.spans_per_execution, steps.predictions, steps.program_keys, steps.whole_launches,
--   timing.collective_times, timing.lane_ops
INSERT INTO _ops BY NAME
WITH totals AS (
    SELECT
        op_id,
        coalesce(min(k.spans), 1) AS spans,
        sum(occurrences) AS occurrences,
        sum(total_ps) AS total_ps,
        sum(self_ps) AS self_ps,
        sum(wall_ps) AS wall_ps,
        min(min_ps) AS min_ps,
        max(max_ps) AS max_ps,
        sum(occurrences) <> sum(span_count) AS has_aggregates,
        sqrt(greatest(sum(squares) / sum(span_count) - (sum(total_ps) / sum(span_count)) ** 2, 0))
            AS spread_ps
    FROM timing.lane_ops
    LEFT JOIN contract.spans_per_execution AS k USING (op_id)
    GROUP BY op_id
),

programs AS (
    SELECT run_id, program, program_id, min(program_number) AS program_number
    FROM steps.program_keys
    GROUP BY ALL
),

whole AS (
    SELECT run_id, program, program_number, count(*) AS launches
    FROM steps.whole_launches
    GROUP BY ALL
),

in_whole AS (
    SELECT op_id, count(*) AS spans
    FROM contract.spans
    SEMI JOIN steps.whole_launches USING (launch_id)
    WHERE occurrences > 0
    GROUP BY op_id
),

-- Profiling slows ops, so they may add up to more than a timed prediction. They are scaled to fit.
scales AS (
    SELECT run_id, least(p.mean_ps / sum(coalesce(m.wall_ps, o.step_wall_ps)), 1) AS scale
    FROM steps.predictions AS p
    INNER JOIN contract.ops AS o USING (run_id)
    LEFT JOIN breakdown.op_means AS m USING (op_id)
    GROUP BY run_id, p.mean_ps
)

SELECT
    o.* EXCLUDE (
        is_update, occurrences, total_ps, self_ps, wall_ps, min_ps, max_ps, stddev_ps,
        step_wall_ps, steady_occurrences, steady_total_ps, steady_self_ps,
        program_number, executions, step_calls, program_calls, wait_ps,
        transfer_ps, collective_devices, wait_share, wait_cause, wait_name
    ) REPLACE (
        o.flops * t.occurrences / t.spans AS flops,
        o.model_flops * t.occurrences / t.spans AS model_flops,
        o.bytes_accessed * t.occurrences / t.spans AS bytes_accessed
    ),
    t.* EXCLUDE (op_id, spans, spread_ps, has_aggregates, min_ps, max_ps),
    if(t.has_aggregates, NULL, t.min_ps) AS min_ps,
    if(t.has_aggregates, NULL, t.max_ps) AS max_ps,
    -- Rounded to a nanosecond, as parallel sums of squares differ in their last digits.
    CASE WHEN NOT t.has_aggregates THEN if(t.min_ps = t.max_ps, 0, round(t.spread_ps, -3)) END
        AS stddev_ps,
    m.wall_ps * coalesce(s.scale, 1) AS step_wall_ps,
    m.occurrences AS steady_occurrences,
    m.total_ps AS steady_total_ps,
    m.self_ps AS steady_self_ps,
    p.program_number,
    if(o.side = 'device', ceil(t.occurrences / t.spans), NULL) AS executions,
    m.occurrences / t.spans AS step_calls,
    w.spans / t.spans / whole.launches AS program_calls,
    c.wait_ps * t.spans AS wait_ps,
    c.transfer_ps * t.spans AS transfer_ps,
    c.collective_devices,
    waits.* EXCLUDE (op_id)
FROM contract.ops AS o
INNER JOIN totals AS t USING (op_id)
LEFT JOIN breakdown.op_means AS m USING (op_id)
LEFT JOIN in_whole AS w USING (op_id)
LEFT JOIN timing.collective_times AS c USING (op_id)
LEFT JOIN breakdown.op_waits AS waits USING (op_id)
LEFT JOIN scales AS s ON o.run_id = s.run_id
LEFT JOIN programs AS p
    ON
        o.run_id = p.run_id AND o.program = p.program
        AND o.program_id IS NOT DISTINCT FROM p.program_id
LEFT JOIN whole
    ON p.run_id = whole.run_id AND p.program = whole.program
        AND p.program_number = whole.program_number
UNION ALL BY NAME
SELECT
    * EXCLUDE (activity, is_update, scale)
    REPLACE (step_wall_ps * coalesce(scale, 1) AS step_wall_ps)
FROM contract.ops
LEFT JOIN scales USING (run_id)
WHERE occurrences IS NOT NULL AND kind <> 'idle'
ORDER BY op_id;
