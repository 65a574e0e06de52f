-- One row per kind of event, with its role. Traces from 2021 write annotations as operators.
-- Without ProfilerStep, an annotation such as "step 3" marks a step, as does a serving engine's
-- range for one iteration. A loop counter, as in "pass 3", is dropped from the label. It is told
-- from a layer's number by the word before it, and by each value occurring only once.
--
-- reads: _event_kinds, _event_names, _plain_events, _planes
-- when: FROM _planes WHERE stats['profiler'] IS NOT NULL
CREATE TABLE torch.kinds AS
WITH named AS (
    SELECT
        k.run_id,
        k.kind_id,
        p.plane_id,
        p.host_id,
        k.stats,
        lower(k.stats['cat']) AS category,
        if(starts_with(n.name, '_Z'), demangled(n.name), n.name) AS name,
        category = 'user_annotation' OR category IN ('cpu_op', 'operator') AND (
            regexp_matches(n.name, '^(ProfilerStep#|Optimizer\.|enumerate\(|nccl:|gloo:)')
            OR category = 'operator' AND NOT contains(n.name, '::')
            AND k.stats['Fwd thread id'] IS NULL AND n.name <> 'record_param_comms'
        ) AS is_annotation,
        bool_or(starts_with(n.name, 'ProfilerStep#')) OVER (PARTITION BY k.run_id)
            AS has_profiler_steps
    FROM _event_kinds AS k
    INNER JOIN _event_names AS n USING (name_id)
    INNER JOIN _planes AS p USING (plane_id)
    WHERE p.stats['profiler'] IS NOT NULL
),

serial AS MATERIALIZED (
    SELECT kind_id, regexp_replace(min(n.name), '[ _#:=-]+\d+$', '') AS series
    FROM _plain_events
    INNER JOIN named AS n USING (kind_id)
    WHERE
        n.is_annotation AND regexp_matches(n.name, '[[:alpha:]][ _#:=-]+\d{1,18}$')
        AND NOT regexp_matches(n.name, '(?i)layer|block|stage|expert|head|conv|[/.]')
    GROUP BY kind_id, n.host_id
    WINDOW alike AS (PARTITION BY n.host_id, series)
    QUALIFY max(count(*)) OVER alike = 1 AND count(*) OVER alike > 2
),

counted AS (
    SELECT
        *,
        regexp_extract(name, '(?i)^(.*(?:step|iter|iteration|batch))[ _#:=-]*\d{1,18}$', 1) AS stem,
        CASE
            WHEN regexp_matches(name, '^execute_(\d+_)?(context|new)_\d') THEN 'vLLM iteration'
            WHEN regexp_matches(name, '^step\[(DECODE|EXTEND|MIXED|(TARGET_)?VERIFY)\b')
                THEN 'SGLang iteration'
            WHEN starts_with(name, '[Executor] _forward_step') THEN 'TensorRT-LLM iteration'
            WHEN
                regexp_full_match(name, 'ExecutionContext::(enqueue|execute)')
                AND NOT bool_or(stem <> '') OVER (PARTITION BY run_id)
                THEN 'TensorRT inference'
        END AS iteration
    FROM named
    LEFT JOIN serial USING (kind_id)
)

SELECT
    run_id,
    kind_id,
    plane_id,
    host_id,
    name,
    stats,
    CASE
        WHEN is_annotation AND stem = 'ProfilerStep' THEN 'step'
        WHEN is_annotation AND (stem <> '' OR iteration <> '') AND NOT has_profiler_steps
            THEN 'step'
        WHEN is_annotation AND regexp_matches(name, '^(nccl|gloo):') THEN 'collective'
        WHEN is_annotation AND name LIKE '%DataParallel.forward' THEN 'wrapper'
        WHEN is_annotation THEN 'annotation'
        WHEN category IN ('cpu_op', 'operator') THEN 'operator'
        WHEN category = 'python_function'
            THEN if(starts_with(name, 'nn.Module: '), 'module', 'python')
        WHEN regexp_matches(category, '(runtime|driver)$') THEN 'call'
        WHEN category IN ('kernel', 'gpu_memset', 'memset', 'gpu_graph') THEN 'kernel'
        WHEN category IN ('gpu_memcpy', 'memcpy') THEN 'copy'
        WHEN name = '[memory]' THEN 'memory'
        WHEN category = 'overhead' THEN 'overhead'
    END AS role,
    -- Without what changes from one step, or one compilation, to the next.
    CASE
        WHEN role = 'module' THEN name[12:]
        WHEN NOT is_annotation THEN name
        WHEN iteration IS NOT NULL THEN iteration
        WHEN starts_with(name, '## Call CompiledFxGraph') THEN 'CompiledFxGraph'
        WHEN len(numbers_in(name)) > 3 THEN regexp_replace(name, '\d+', 'N', 'g')  -- sizes
        ELSE coalesce(nullif(trim(stem, '# '), ''), series, nullif(trim(name, '# /'), ''), '#')
    END AS label,
    if(iteration IS NULL, try_cast(regexp_extract(name, '\d{1,18}$') AS BIGINT), NULL) AS number,
    role IN ('annotation', 'operator')
    AND regexp_matches(name, 'dynamo_timed|^_compile\.|^(dynamo|entire_\w+_compile)$') AS compiles,
    role = 'call' AND contains(name, 'GraphLaunch') AS replays,
    role = 'operator' AND (
        starts_with(name, 'autograd::engine') OR coalesce(stats['Fwd thread id'] <> '0', FALSE)
    ) AS is_backward,
    CASE role
        WHEN 'python' THEN own_frame(name)
        WHEN 'operator' THEN list_filter(
                list_transform(string_split(stats['Call stack'], ';'), LAMBDA f: own_frame(f)),
                LAMBDA source: source IS NOT NULL
            )[1]
    END AS user_source
FROM counted;
