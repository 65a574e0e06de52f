-- One row per host that ran JAX. XProf's rule for host ops finds nothing real on these.
CREATE TABLE jax_hosts AS
SELECT host_id
FROM kinds
WHERE starts_with(name, 'PjitFunction(') OR regexp_matches(stats['hlo_module'], '^(jit|pmap)_')
UNION
SELECT host_id FROM _hlo_programs WHERE regexp_matches(name, '^(jit|pmap)_')
UNION
SELECT host_id FROM _planes WHERE stats['jax_version'] IS NOT NULL;

-- One row per kind of event on a JAX host that is, or may be, a host op.
CREATE TABLE jax_host_kinds AS
SELECT
    kind_id,
    name,
    CASE
        WHEN stats['_r'] IS NOT NULL THEN 'step'
        WHEN regexp_matches(name, '^(PjitFunction|PmapFunction)\(') THEN 'dispatch'
        WHEN regexp_matches(name, '^(backend_compile|lower_sharding_computation|trace_to_jaxpr)')
            THEN 'compile'
        WHEN regexp_full_match(
                name,
                'DevicePut\w*|(batched_)?device_put|shard_args|np\.asarray\(jax\.Array\)'
                || '|(H2D|D2H|PCIe/Memcpy) Dispatch|\w+::(ToLiteral|BufferFromHostBuffer)'
            ) THEN 'transfer'
        WHEN regexp_full_match(name, '\$(callback|debugging)\.py:\d+ (pure|io|debug)_callback_impl')
            THEN 'callback'
        WHEN
            stats['_src'] IS NULL AND producer_type IS NULL AND consumer_type IS NULL
            AND NOT regexp_matches(
                name,
                '^(\$|end: |PJRT_|Wait for |Memory(A|Dea)llocation$|ParseArguments$'
                || '|Handle (in|out)put'
                || '|AllocateOutput|ExecuteReplicated|(Common|Tfrt)?(PjRt|Tpu|Cpu|Gpu)\w*::'
                || '|(PythonRefManager|Thread[pP]oolListener|ThunkExecutor|ArrayImpl)[:.]'
                || '|(xla|tsl|tpu)::'
                || '|(cu|cuda|hip)[A-Z]|Batched?CopyTo|batched_copy_)'
            )
            THEN 'maybe annotation'
    END AS op_type
FROM kinds
WHERE platform = 'host' AND host_id IN (FROM jax_hosts) AND op_type IS NOT NULL;

-- The runtime's own markers look like a user's annotations. These are told apart by where they
-- occur: on a thread that runs Python, and outside any call into the runtime.
CREATE TABLE annotation_kinds AS
WITH first_seen AS MATERIALIZED (
    SELECT f.*, k.op_type
    FROM (
        SELECT line_id, kind_id, min(start_ps) AS start_ps
        FROM events
        WHERE kind_id IN (SELECT j.kind_id FROM jax_host_kinds AS j)
        GROUP BY ALL
    ) AS f
    INNER JOIN jax_host_kinds AS k USING (kind_id)
),

python_lines AS (
    SELECT line_id FROM first_seen WHERE op_type IN ('step', 'dispatch')
    UNION
    SELECT line_id FROM lines WHERE regexp_matches(name, '^(python|MainThread|Thread-)')
),

candidates AS MATERIALIZED (
    SELECT line_id, kind_id, start_ps
    FROM first_seen
    WHERE op_type = 'maybe annotation' AND line_id IN (FROM python_lines)
),

firsts AS (
    SELECT line_id, kind_id, start_ps, NULL AS end_ps FROM candidates
    UNION ALL
    SELECT e.line_id, NULL AS kind_id, e.start_ps, e.start_ps + e.duration_ps
    FROM events AS e
    INNER JOIN jax_host_kinds AS k USING (kind_id)
    WHERE
        k.op_type IN ('dispatch', 'compile', 'transfer')
        AND e.start_ps <= (SELECT max(c.start_ps) FROM candidates AS c)
)

SELECT DISTINCT kind_id
FROM firsts
QUALIFY
    kind_id IS NOT NULL
    AND coalesce(max(end_ps) OVER (PARTITION BY line_id ORDER BY start_ps) <= start_ps, TRUE);

-- One row per host op that a kind of event stands for. Under TensorFlow it may stand for two:
-- one by its name, if that parses, and one by its tf_op stat.
CREATE TABLE host_labels AS
WITH tensorflow AS (
    FROM kinds
    WHERE platform = 'host' AND host_id NOT IN (FROM jax_hosts)
)

SELECT
    kind_id,
    0 AS copy,
    name AS op_string,
    if(op_type IN ('step', 'maybe annotation'), 'annotation', op_type) AS given_type,
    FALSE AS must_parse
FROM jax_host_kinds
WHERE op_type <> 'maybe annotation' OR kind_id IN (FROM annotation_kinds)
UNION ALL
SELECT
    kind_id,
    0 AS copy,
    name AS op_string,
    CASE WHEN stats['_ipl_stage_id'] IS NOT NULL THEN coalesce(stats['_ipl_stage_cat'], '') END,
    stats['_ipl_stage_id'] IS NULL AS must_parse
FROM tensorflow
UNION ALL
SELECT kind_id, 1 AS copy, stats['tf_op'] AS op_string, NULL AS given_type, FALSE AS must_parse
FROM tensorflow
WHERE stats['tf_op'] <> '';
