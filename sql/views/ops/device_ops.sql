-- One row per run and device instruction, with what identifies it across runs. Runs of format 1
-- have no layers, and their collectives are known only by category.
--
-- reads: _ops_per_step
CREATE VIEW _device_ops AS
SELECT
    run_id,
    op_id,
    op_key,
    coalesce(layer_key, op_key) AS layer_key,
    coalesce(display_name, op_name) AS op_name,
    op_name AS xprof_name,
    coalesce(display_type, op_type) AS op_type,
    scope,
    coalesce(layer, scope) AS layer,
    category,
    op_class,
    training_phase,
    CASE
        WHEN layer IS NOT NULL THEN collective
        WHEN regexp_matches(category, '^(all-|reduce-scatter|collective-)') THEN category
    END AS collective,
    member_keys,
    program,
    coalesce(program_number, 0) AS program_number,
    wall_ps,
    executions,
    per_step_calls,
    per_step_ps,
    work_flops * per_step_calls AS per_step_flops,
    CASE WHEN async_part = 'start' THEN 0 ELSE work_bytes END * per_step_calls AS per_step_bytes,
    step_basis
FROM _ops_per_step
WHERE side = 'device' AND kind <> 'idle';
