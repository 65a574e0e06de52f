-- One row per device op, with its phase. In a run that computes gradients, an op that is neither
-- differentiated nor the optimizer's is 'other', as in an evaluation.
--
-- reads: hlo.gradient_consumers, xla.device_kinds, xplane.kind_ops, xplane.named_ops
CREATE TABLE xplane.training_phases AS
WITH updates AS (
    SELECT k.op_id
    FROM xplane.kind_ops AS k
    INNER JOIN xla.device_kinds AS d USING (kind_id)
    SEMI JOIN hlo.gradient_consumers AS g ON d.module_id = g.module_id AND k.hlo_op = g.name
    WHERE d.is_module_certain
),

ops AS (
    SELECT
        *,
        if(is_sum, members_phase, phase) AS own_phase,
        contains(op_name, 'jvp(') OR contains(concat(stands_for), 'jvp(') AS is_differentiated
    FROM xplane.named_ops
    WHERE side = 'device'
)

SELECT
    op_id,
    CASE
        WHEN own_phase = 'remat' OR regexp_matches(hlo_op, '\.remat') THEN 'recompute'
        WHEN own_phase = 'backward' THEN 'backward'
        WHEN is_sum AND NOT has_one_phase THEN 'other'
        WHEN is_differentiated THEN 'forward'
        WHEN is_nameless OR kind <> 'op' THEN 'other'
        WHEN
            op_id IN (FROM updates) AND activity <> 'communication'
            OR regexp_matches(concat(scope), '(?i)(^|/)optimi[sz]er(/|$)')
            OR regexp_matches(concat(source), '(^|/)optax/.*(transform|update|clipping)')
            OR regexp_matches(op_type, '^Resource(Sparse)?Apply')
            THEN 'optimizer'
        WHEN bool_or(is_differentiated) OVER (PARTITION BY run_id) THEN 'other'
        ELSE 'forward'
    END AS training_phase
FROM ops;
