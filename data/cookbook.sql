-- The cookbook's one source. Each query has a `## Title`, a description, and a closing semicolon.

-- ## Where each model stands
-- The newest step time of every model on every device, beside its best.
SELECT
    model,
    device_kind,
    device_count,
    step_basis,
    count(*) AS run_count,
    arg_max(step_time_us, started_at) AS newest_us,
    min(step_time_us) AS best_us,
    100 * (newest_us / best_us - 1) AS above_best_pct
FROM runs
WHERE step_time_us > 0
GROUP BY ALL
ORDER BY above_best_pct DESC;

-- ## The largest jumps between runs
-- Each run against the comparable run before it, worst first.
SELECT
    model,
    name,
    lag(name) OVER series AS previous,
    step_time_us,
    100 * (step_time_us / lag(step_time_us) OVER series - 1) AS change_pct
FROM runs
WHERE step_time_us > 0
WINDOW series AS (PARTITION BY model, device_kind, device_count, step_basis ORDER BY started_at)
QUALIFY change_pct IS NOT NULL
ORDER BY change_pct DESC
LIMIT 20;

-- ## Step time by week
-- The weekly median, which one bad run does not move.
SELECT
    model,
    device_kind,
    device_count,
    step_basis,
    date_trunc('week', started_at) AS week,
    count(*) AS run_count,
    median(step_time_us) AS median_us
FROM runs
WHERE step_time_us > 0
GROUP BY ALL
ORDER BY ALL;

-- ## The top op over time
-- Follows the newest run's most expensive op through every run of its model.
WITH top_op AS (
    SELECT model, layer_key
    FROM op_history
    WHERE run_id = (SELECT arg_max(run_id, started_at) FROM runs)
    ORDER BY wall_time_us DESC
    LIMIT 1
)

SELECT
    h.name, h.started_at, h.device_kind, h.layer_key, sum(h.wall_time_per_step_us) AS per_step_us
FROM op_history AS h
INNER JOIN top_op AS t ON h.layer_key = t.layer_key AND h.model IS NOT DISTINCT FROM t.model
GROUP BY ALL
ORDER BY h.started_at;

-- ## Ops that grew the most
-- Each op's time per step in the newest run that has it, against the first run that has it.
WITH per_run AS (
    SELECT model, device_kind, layer_key, run_id, started_at, sum(wall_time_per_step_us) AS time_us
    FROM op_history
    GROUP BY ALL
)

SELECT
    model,
    device_kind,
    layer_key,
    arg_min(time_us, started_at) AS first_us,
    arg_max(time_us, started_at) AS newest_us,
    newest_us - first_us AS delta_us
FROM per_run
GROUP BY ALL
HAVING delta_us > 0
ORDER BY delta_us DESC
LIMIT 20;

-- ## Ops that appeared
-- Ops that a model's first run did not have, and the run that brought each.
WITH sightings AS (
    SELECT *, min(started_at) OVER (PARTITION BY model, device_kind) AS model_started_at
    FROM op_history
)

SELECT
    model,
    device_kind,
    layer_key,
    arg_min(name, started_at) AS first_run,
    arg_max(wall_time_per_step_us, started_at) AS per_step_us
FROM sightings
GROUP BY ALL
HAVING min(started_at) > min(model_started_at)
ORDER BY per_step_us DESC
LIMIT 20;

-- ## Scopes over time
-- Time per step under each outermost scope, in every run of the newest run's model.
SELECT
    started_at,
    name,
    split_part(scope, '/', 1) AS outer_scope,
    sum(wall_time_per_step_us) AS per_step_us
FROM scope_history
WHERE model IS NOT DISTINCT FROM (SELECT arg_max_null(model, started_at) FROM runs)
GROUP BY ALL
ORDER BY ALL;

-- ## The mix of categories
-- Each category's share of busy time, in every run of the newest run's model.
SELECT
    name,
    category,
    wall_time_per_step_us,
    100 * wall_time_us / nullif(sum(wall_time_us) OVER (PARTITION BY run_id), 0) AS share_pct
FROM category_history
WHERE model IS NOT DISTINCT FROM (SELECT arg_max_null(model, started_at) FROM runs)
ORDER BY started_at ASC, share_pct DESC;

-- ## The fastest device for each model
-- Median step times, and how many times slower each setup is than the model's fastest.
SELECT
    model,
    step_basis,
    device_kind,
    device_count,
    median(step_time_us) AS median_us,
    median_us / min(median_us) OVER (PARTITION BY model, step_basis) AS times_slower
FROM runs
WHERE step_time_us > 0
GROUP BY model, step_basis, device_kind, device_count
ORDER BY model, step_basis, median_us;

-- ## Which device is faster at which class
-- Each class's time per step in a model's newest run on each device, against the best device's.
SELECT
    model,
    op_class,
    device_kind,
    wall_time_per_step_us,
    wall_time_per_step_us / min(wall_time_per_step_us) OVER (PARTITION BY model, op_class)
        AS times_the_best
FROM (
    FROM runs
    QUALIFY row_number() OVER (PARTITION BY model, device_kind ORDER BY started_at DESC) = 1
)
JOIN class_stats USING (run_id)
WHERE wall_time_per_step_us > 0
ORDER BY model, op_class, times_the_best;

-- ## What each model is made of
-- The shares of a step by class, beside throughput and utilisation, on any framework and device.
SELECT
    model,
    device_kind,
    items_per_second_per_device,
    flops_utilization_pct,
    sum(step_pct) FILTER (op_class IN ('matmul', 'convolution', 'attention')) AS multiplying_pct,
    sum(step_pct) FILTER (op_class IN ('elementwise', 'reduction')) AS other_arithmetic_pct,
    sum(step_pct) FILTER (op_class IN ('data_movement', 'transfer')) AS moving_pct,
    sum(step_pct) FILTER (op_class = 'communication') AS communication_pct
FROM (
    FROM runs
    QUALIFY row_number() OVER (PARTITION BY model, device_kind ORDER BY started_at DESC) = 1
)
JOIN class_stats USING (run_id)
GROUP BY ALL
ORDER BY model, device_kind;

-- ## Step time by label
-- The median for each value of each label, such as a batch size or a branch.
SELECT
    model,
    device_kind,
    entry['key'] AS label,
    entry['value'] AS value,
    count(*) AS run_count,
    median(step_time_us) AS median_us
FROM (SELECT *, unnest(map_entries(labels)) AS entry FROM runs)
GROUP BY ALL
ORDER BY ALL;

-- ## What changed in the environment
-- Runs whose commit, versions or flags differ from the run before, with both step times.
SELECT
    r.model,
    r.name,
    p.key,
    lag(p.value) OVER series AS old_value,
    p.value AS new_value,
    lag(r.step_time_us) OVER series AS old_us,
    r.step_time_us AS new_us
FROM runs AS r
INNER JOIN run_properties AS p USING (run_id)
WINDOW series AS (PARTITION BY r.model, r.device_kind, p.key ORDER BY r.started_at)
QUALIFY old_value <> new_value
ORDER BY r.started_at DESC, p.key ASC;

-- ## How noisy each benchmark is
-- How much step times vary between runs, and how much within one. A lasting shift counts as
-- variation here.
SELECT
    model,
    device_kind,
    device_count,
    step_basis,
    count(*) AS run_count,
    100 * 1.4826 * mad(step_time_us) / median(step_time_us) AS between_runs_pct,
    100 * median(step_stddev_us / step_time_us) AS within_run_pct
FROM runs
WHERE step_time_us > 0
GROUP BY ALL
HAVING run_count >= 3
ORDER BY between_runs_pct DESC;

-- ## The idlest runs
-- Runs whose devices waited most, which points at input or host work.
SELECT r.name, r.model, r.device_kind, c.self_time_us AS idle_us, c.self_pct AS idle_pct
FROM category_stats AS c
INNER JOIN runs AS r USING (run_id)
WHERE c.side = 'device' AND c.is_idle
ORDER BY idle_pct DESC
LIMIT 20;

-- ## Op types that cost most across models
-- Each op type's share of busy time, averaged over the models' newest runs. The top ones are where
-- a faster kernel pays most.
WITH newest AS (
    SELECT arg_max(run_id, started_at) AS run_id FROM runs GROUP BY model
)

SELECT
    t.op_type,
    count(*) AS model_count,
    sum(t.wall_pct) / (SELECT count(*) FROM newest) AS mean_share_pct
FROM op_type_stats AS t
INNER JOIN newest AS n ON t.run_id = n.run_id
WHERE t.side = 'device' AND NOT t.is_idle
GROUP BY t.op_type
ORDER BY mean_share_pct DESC
LIMIT 20;

-- ## Runs to distrust
-- Every warning, newest run first.
SELECT r.name, r.model, w.code, w.message
FROM run_warnings AS w
INNER JOIN runs AS r USING (run_id)
ORDER BY r.started_at DESC, w.code ASC;
