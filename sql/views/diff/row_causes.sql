-- The rows of a diff, each with its cause and the evidence for it. Runs that share under half of
-- their work are different programs, so their rows get no cause.
--
-- reads: _rows_with_similarity, idle_diff
CREATE MACRO _row_causes(base, run) AS TABLE
    WITH idle AS (
        SELECT cause, name
        FROM idle_diff(base, run)
        WHERE cause <> 'compile'
        QUALIFY
            delta_us * sign(sum(delta_us) OVER ()) > abs(sum(delta_us) OVER ()) / 2
            AND row_number() OVER (ORDER BY abs(delta_us) DESC, cause ASC, name ASC) = 1
    ),

    judged AS (
        SELECT
            r.*,
            i.name AS idle_name,
            CASE
                WHEN r.name = '(compilation)' AND NOT r.is_op THEN 'compile'
                WHEN r.are_different THEN NULL
                WHEN NOT r.is_op THEN CASE WHEN r.name = 'IDLE' THEN i.cause END
                WHEN r.names_differ OR r.matched_by = 'class' OR r.op_class IS NULL THEN NULL
                WHEN r.collective IS NULL THEN r.work_cause
                WHEN r.base_calls + r.new_calls = 0 THEN NULL
                WHEN r.base_us IS NULL OR r.new_us IS NULL THEN 'collective'
                WHEN (r.new_wait_us - r.base_wait_us) * sign(r.delta_us) > abs(r.delta_us) / 2
                    THEN 'wait'
                WHEN
                    r.base_group_size <> r.new_group_size
                    OR abs(r.new_bytes - r.base_bytes) > 0.02 * least(r.base_bytes, r.new_bytes)
                    THEN 'collective'
                WHEN abs(r.new_calls - r.base_calls) > 0.05 * least(r.base_calls, r.new_calls)
                    THEN 'calls'
                WHEN r.base_wait_us + r.new_wait_us + r.base_bytes + r.new_bytes IS NOT NULL
                    THEN 'speed'
            END AS cause
        FROM (SELECT *, shared_pct < 50 AS are_different FROM _rows_with_similarity(base, run)) AS r
        LEFT JOIN idle AS i ON TRUE
    )

    SELECT
        j.name, j.matched_by, j.scope, j.layer, j.collective, j.item_ids, j.base_us, j.new_us,
        j.delta_us, j.program, j.inputs, j.category, j.op_class, j.is_op, j.cause, j.idle_name,
        j.names_differ, j.shared_pct, j.base_members, j.new_members, j.base_bytes, j.new_bytes,
        j.base_group_size, j.new_group_size, j.base_wait_us, j.new_wait_us, j.flops_ratio,
        j.base_known_us * j.new_known_us > 0 AS is_known,
        j.are_different,
        j.example.user_source,
        coalesce(j.example.fused_layer, j.layer) AS cause_layer,
        j.longest_wait.cause AS wait_cause,
        j.longest_wait.name AS wait_name,
        j.lost.shape AS base_shape,
        j.gained.shape AS new_shape,
        j.lost.operands AS base_operands,
        j.gained.operands AS new_operands,
        CASE WHEN j.cause = 'calls' AND j.base_product_calls <> j.new_product_calls
                THEN j.base_product_calls
            ELSE j.base_calls
        END AS base_calls,
        CASE WHEN j.cause = 'calls' AND j.base_product_calls <> j.new_product_calls
                THEN j.new_product_calls
            ELSE j.new_calls
        END AS new_calls
    FROM judged AS j;
