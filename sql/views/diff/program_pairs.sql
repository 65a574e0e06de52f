-- One row per program of each of two runs, with a pair_key that it shares with its match in the
-- other run. Two programs match if each is the other's single best fit. Programs with the same name
-- and inputs are told apart by their work. Those that cannot be told apart share one key.
--
-- reads: _program_times, _runs
CREATE MACRO _program_pairs(base, run) AS TABLE
    WITH sides AS (
        SELECT run_id, FALSE AS is_new FROM _runs WHERE run_id = base OR name = base
        UNION ALL
        SELECT run_id, TRUE FROM _runs WHERE run_id = run OR name = run
    ),

    programs AS (
        SELECT
            s.is_new,
            p.*,
            -- The programs whose names only one run has may have been renamed.
            CASE
                WHEN min(s.is_new) OVER same_name = max(s.is_new) OVER same_name THEN ''
                ELSE p.program
            END AS family,
            coalesce(min(s.is_new) OVER same_work <> max(s.is_new) OVER same_work, FALSE)
                AS work_is_in_both
        FROM _program_times AS p
        INNER JOIN sides AS s ON p.run_id = s.run_id
        WINDOW
            same_name AS (PARTITION BY p.program),
            same_work AS (PARTITION BY p.program, p.input_shapes, p.work_key)
    ),

    -- A TPU's program id is a fingerprint of the program, and elsewhere a small counter.
    fits AS (
        SELECT
            b.rank AS base_rank,
            n.rank AS new_rank,
            CASE
                WHEN b.program <> n.program
                    THEN CASE
                            WHEN b.input_shapes = n.input_shapes AND b.input_shapes <> '' THEN 2
                            WHEN b.rank = 1 AND n.rank = 1 THEN 1
                        END
                WHEN b.program_id = n.program_id AND b.program_id > 4294967296 THEN 2000000
                WHEN coalesce(b.input_shapes, '?') = coalesce(n.input_shapes, '?')
                    THEN CASE
                            WHEN b.work_key = n.work_key THEN 1500000
                            WHEN b.same_input_programs <> n.same_input_programs THEN NULL
                            WHEN b.same_input_programs = 1
                                AND (b.input_shapes IS NOT NULL OR b.same_name_programs = 1)
                                THEN 1000000
                            -- Of programs with the same inputs, the one whose work changed.
                            WHEN b.work_key <> n.work_key
                                AND NOT (b.work_is_in_both OR n.work_is_in_both)
                                THEN 1000000
                        END
                WHEN b.same_name_programs = 1 AND n.same_name_programs = 1 THEN 3
                WHEN array_length(list_intersect(b.own_shapes, n.own_shapes)) > 0
                    THEN 3 + array_length(list_intersect(b.own_shapes, n.own_shapes))
            END AS fit
        FROM programs AS b
        INNER JOIN programs AS n ON b.family = n.family
        WHERE NOT b.is_new AND n.is_new
    ),

    ranked AS (
        SELECT
            *,
            count(*) OVER (PARTITION BY base_rank ORDER BY fit DESC) AS base_ties,
            count(*) OVER (PARTITION BY new_rank ORDER BY fit DESC) AS new_ties
        FROM fits
        WHERE fit IS NOT NULL
    ),

    partners AS (
        SELECT base_rank, new_rank, fit FROM ranked WHERE base_ties = 1 AND new_ties = 1
    ),

    each_side AS (
        SELECT FALSE AS is_new, base_rank AS rank, base_rank AS pair_key, fit FROM partners
        UNION ALL
        SELECT TRUE, new_rank, base_rank, fit FROM partners
    ),

    -- An unmatched program whose inputs are unknown or not unique could be any program of its name,
    -- so those are pooled.
    paired AS (
        SELECT
            p.*,
            e.pair_key AS partner_key,
            e.fit,
            e.fit IS NULL AND min(p.is_new) OVER unpaired <> max(p.is_new) OVER unpaired
            AND bool_or(p.same_input_programs > 1 OR p.input_shapes IS NULL) OVER unpaired
                AS is_pooled
        FROM programs AS p
        LEFT JOIN each_side AS e ON p.is_new = e.is_new AND p.rank = e.rank
        WINDOW unpaired AS (PARTITION BY p.program, e.fit IS NULL)
    )

    SELECT
        *,
        CASE
            WHEN is_pooled THEN min(CASE WHEN NOT is_new THEN rank END) OVER unpaired
            ELSE coalesce(partner_key, CASE WHEN is_new THEN -rank ELSE rank END)
        END AS pair_key,
        CASE WHEN is_pooled THEN program ELSE concat_ws(' ', program, inputs) END AS label,
        CASE
            WHEN fit > 2 THEN 'program'
            WHEN fit = 2 THEN 'inputs'
            WHEN fit = 1 THEN 'size'
            WHEN is_pooled THEN 'name'
        END AS matched_by
    FROM paired
    WINDOW unpaired AS (PARTITION BY program, is_pooled);
