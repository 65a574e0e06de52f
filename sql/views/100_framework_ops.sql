-- One row per run, side and framework op. As in XProf, an op occurs as often as the most
-- frequent of its instructions.
CREATE VIEW _framework_ops AS
SELECT
    run_id,
    side,
    kind,
    op_name,
    max(op_type) AS op_type,
    min(op_key) AS op_key,
    min(scope) AS scope,
    min(phase) AS phase,
    -- The op_id makes ties repeatable.
    max_by(category, cast(self_ps AS DECIMAL(38, 0)) * 2000000000 + op_id) AS category,
    max(occurrences) AS occurrences,
    sum(total_ps) AS total_ps,
    sum(self_ps) AS self_ps,
    sum(wall_ps) AS wall_ps,
    sum(flops) AS flops,
    sum(model_flops) AS model_flops,
    sum(bytes_accessed) AS bytes_accessed
FROM _ops
GROUP BY run_id, side, kind, op_name;
