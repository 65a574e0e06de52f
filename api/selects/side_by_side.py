"""The figures of several runs. Each query takes the list of their ids."""

# Runs with steps are timed per step. Total busy time counts only between runs without any.
# Where a model is not named, equal FLOPs or a count of items say that the work is comparable.
TIMES = """\
WITH chosen AS (SELECT unnest($1) AS run_id, generate_subscripts($1, 1) AS position),
times AS (
    SELECT t.* FROM step_times AS t JOIN runs AS r USING (run_id)
    WHERE run_id IN (SELECT run_id FROM chosen) AND t.basis = r.step_basis
),
common AS (SELECT basis, time_us AS first_us FROM times WHERE run_id = $1[1]),
first AS (FROM runs WHERE run_id = $1[1]),
rated AS (
    SELECT
        r.run_id, r.name, r.step_time_us, r.step_basis, r.busy_time_us,
        t.basis AS speedup_basis,
        if(r.model <> first.model, NULL, r.items_per_second / first.items_per_second)
            AS throughput_ratio,
        nullif(common.first_us / nullif(t.time_us, 0), 0) AS time_ratio,
        coalesce(throughput_ratio, time_ratio) AS speedup,
        CASE
            WHEN speedup IS NULL THEN NULL
            WHEN throughput_ratio IS NOT NULL THEN 'throughput'
            WHEN r.run_id = first.run_id OR coalesce(
                r.model = first.model,
                abs(
                    r.flops_per_step * r.device_count
                    / nullif(first.flops_per_step * first.device_count, 0) - 1
                ) < 0.02
            ) THEN 'time'
            ELSE 'ratio of times'
        END AS speedup_kind,
        coalesce(t.time_us, r.step_time_us) AS time_us,
        coalesce(t.basis, r.step_basis) AS basis,
        r.period_us, r.model, r.device_kind, r.device_count,
        r.items_per_second, r.items_per_second_per_device,
        r.achieved_tflops, r.flops_utilization_pct, r.flops_coverage_pct,
        r.peak_memory_bytes, r.memory_source,
        r.step_stddev_us, r.step_busy_us, r.step_time_us - r.step_busy_us AS step_idle_us,
        100 * step_idle_us / nullif(r.step_time_us, 0) AS step_idle_pct,
        c.position
    FROM chosen AS c
    JOIN runs AS r USING (run_id)
    CROSS JOIN common
    CROSS JOIN first
    LEFT JOIN times AS t ON c.run_id = t.run_id AND (t.basis = 'capture') = (common.basis = 'capture')
)
SELECT
    run_id, name, step_time_us, step_basis, busy_time_us, speedup_basis, speedup, time_us, basis,
    period_us, speedup_kind, time_ratio, model, device_kind, device_count,
    items_per_second, items_per_second_per_device,
    achieved_tflops, flops_utilization_pct, flops_coverage_pct, peak_memory_bytes, memory_source,
    step_stddev_us, step_busy_us, step_idle_us, step_idle_pct
FROM rated
ORDER BY position"""

CATEGORIES = """\
SELECT run_id, name, category, wall_pct
FROM category_stats JOIN runs USING (run_id)
WHERE run_id IN (SELECT unnest($1)) AND side = 'device' AND NOT is_idle
ORDER BY max(wall_pct) OVER (PARTITION BY category) DESC, category"""

CLASSES = """\
SELECT
    run_id, name, op_class, wall_time_per_step_us AS time_us,
    coalesce(step_pct, wall_pct) AS share_pct, is_estimate
FROM class_stats JOIN _runs USING (run_id)
WHERE run_id IN (SELECT unnest($1)) AND op_class IS NOT NULL AND share_pct > 0
ORDER BY op_class = 'other', sum(share_pct) OVER (PARTITION BY op_class) DESC, op_class, name"""

PARTS = """\
SELECT run_id, name, part, time_us, share_pct, is_estimate
FROM step_parts JOIN _runs USING (run_id)
WHERE run_id IN (SELECT unnest($1))
ORDER BY sum(share_pct) OVER (PARTITION BY part) DESC, part, name"""

# The largest layers that every run has, with those below them. Many numbered ones become one.
SCOPES = r"""
WITH layers AS (
    SELECT
        run_id, string_split(layer, '/') AS parts,
        sum(per_step_ps) / 1e6 AS time_us
    FROM _device_ops
    WHERE run_id IN (SELECT unnest($1)) AND step_basis <> 'capture'
    GROUP BY ALL
),
trees AS (
    SELECT
        run_id, time_us, sum(time_us) OVER (PARTITION BY run_id) AS busy_us,
        unnest([array_to_string(parts[:n], '/') FOR n IN generate_series(1, len(parts))]) AS path
    FROM layers
),
named AS (
    SELECT
        *, regexp_replace(path, '(_|\.|/)\d+\b', '\1*', 'g') AS family,
        if(count(DISTINCT path) OVER (PARTITION BY family) > 4, family, path) AS scope
    FROM trees
    WHERE path <> '(top level)' AND time_us > 0
),
shared AS (
    SELECT run_id, scope, sum(time_us) AS time_us, 100 * sum(time_us / busy_us) AS share_pct
    FROM named
    GROUP BY run_id, scope
    QUALIFY count(*) OVER (PARTITION BY scope) = len($1)
)
SELECT run_id, name, scope, time_us, share_pct
FROM shared JOIN _runs USING (run_id)
WHERE scope IN (
    SELECT scope FROM shared GROUP BY scope ORDER BY sum(share_pct) DESC, scope LIMIT 8
)
ORDER BY string_split(scope, '/'), name"""
