-- One row per run, side and framework op, twice: under XProf's names (`as_xprof`) and under the
-- clearer ones. As in XProf, an op occurs as often as its most frequent instruction. Its work is
-- known only if that of every instruction is. XProf's rows give the work of one core of a TPU.
--
-- reads: _part_ops
CREATE MACRO _framework_ops(per, of_program, of_number) AS TABLE
    WITH named AS (
        SELECT
            o.*,
            n.as_xprof,
            CASE WHEN n.as_xprof THEN coalesce(o.cores, 1) ELSE 1 END AS parts,
            coalesce(CASE WHEN NOT n.as_xprof THEN o.display_name END, o.op_name) AS name,
            coalesce(CASE WHEN NOT n.as_xprof THEN o.display_type END, o.op_type) AS type
        FROM _part_ops(per, of_program, of_number) AS o
        CROSS JOIN (
            SELECT TRUE AS as_xprof
            UNION ALL
            SELECT FALSE
        ) AS n
    ),

    -- The op_id makes ties repeatable.
    weighed AS (
        SELECT *, cast(self_ps AS decimal(38, 0)) * 2000000000 + op_id AS weight FROM named
    )

    SELECT
        as_xprof,
        run_id,
        side,
        kind,
        name AS op_name,
        max(type) AS op_type,
        min(op_key) AS op_key,
        min(scope) AS scope,
        min(phase) AS phase,
        max_by(category, weight) AS category,
        CASE WHEN min(user_source) = max(user_source) THEN min(user_source) END AS user_source,
        max_by(stands_for, weight) AS stands_for,
        CASE WHEN bool_or(is_variant) THEN sum(occurrences) ELSE max(occurrences) END
            AS occurrences,
        bool_and(coalesce(is_earlier, FALSE)) AS is_earlier,
        sum(total_ps) AS total_ps,
        sum(self_ps) AS self_ps,
        sum(wall_ps) AS wall_ps,
        CASE WHEN count(flops) = count(*) THEN sum(flops / parts) END AS flops,
        CASE WHEN count(model_flops) = count(*) THEN sum(model_flops / parts) END AS model_flops,
        CASE WHEN count(bytes_accessed) = count(*) THEN sum(bytes_accessed / parts) END
            AS bytes_accessed
    FROM weighed
    GROUP BY as_xprof, run_id, side, kind, name;
