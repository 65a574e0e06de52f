-- One row per kind of event on a JAX host that is, or may be, a host op.
--
-- reads: jax.hosts, xplane.kinds
-- when: FROM jax.hosts
CREATE TABLE jax.kinds AS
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
        WHEN regexp_matches(name, '(PjRt\w*Buffer::Await|[ .]block_until_ready)$') THEN 'sync'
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
    END AS op_type,
    op_type = 'sync' OR regexp_matches(name, '^np\.asarray|::ToLiteral$') AS waits
FROM xplane.kinds
WHERE platform = 'host' AND host_id IN (FROM jax.hosts) AND op_type IS NOT NULL;
