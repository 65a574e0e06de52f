-- One row per program of two runs. The rows add up to run_diff's headline, in which a program that
-- runs outside the steps has no part. The medians compare it however often it ran.
--
-- name: The program, with the input shapes that tell it from others of its name.
-- status: matched, added or removed.
-- matched_by: program (by name and input shapes), inputs (renamed, with the same shapes), size (the
--   largest of each run, under different names), name (several that cannot be told apart, taken
--   together) or idle. NULL for one that was added or removed.
-- program: Its name in the second run.
-- base_executions: How often it ran in the first run, added over devices.
-- new_executions: The same in the second.
-- base_median_us: Its median execution in the first run, in µs.
-- new_median_us: The same in the second, in µs.
-- median_change_pct: The change of the median, as a percentage.
-- base_p99_us: The 99th percentile of its executions in the first run, in µs.
-- new_p99_us: The same in the second, in µs.
-- cause: As in op_diff, if its ops hold most of the change.
--
-- reads: _diff_item_causes, _program_pairs
CREATE MACRO program_diff(base, run) AS TABLE
    WITH times AS (
        SELECT
            is_new,
            program,
            program_number,
            CASE WHEN NOT is_op THEN op_name WHEN program IS NULL THEN '(no program)' END AS label,
            is_op,
            cause,
            sum(coalesce(base_us, new_us)) AS time_us,
            max(evidence) AS evidence
        FROM _diff_item_causes(base, run)
        GROUP BY ALL
    ),

    sides AS (
        SELECT
            coalesce(p.is_new, t.is_new) AS is_new,
            p.pair_key,
            coalesce(p.matched_by, '') <> 'name' AS is_told_apart,
            t.label,
            CASE WHEN NOT t.is_op THEN 'idle' ELSE p.matched_by END AS matched_by,
            coalesce(t.label, p.label, t.program) AS name,
            p.program,
            CASE WHEN row_number() OVER of_program = 1 THEN p.executions END AS executions,
            p.median_us,
            p.p99_us,
            t.cause,
            t.evidence,
            coalesce(t.time_us, 0) AS time_us
        FROM _program_pairs(base, run) AS p
        FULL JOIN times AS t
            ON p.is_new = t.is_new AND p.program = t.program AND p.program_number = t.program_number
        WINDOW of_program AS (PARTITION BY p.is_new, p.rank ORDER BY t.cause)
    ),

    candidates AS (
        SELECT
            *,
            sum(CASE WHEN is_new THEN time_us ELSE -time_us END)
                OVER (PARTITION BY pair_key, label, cause) AS cause_us,
            sum(CASE WHEN is_new THEN time_us ELSE -time_us END) OVER (PARTITION BY pair_key, label)
                AS row_us
        FROM sides
    ),

    pairs AS (
        SELECT
            coalesce(min(CASE WHEN is_new THEN name END), min(name)) AS name,
            coalesce(min(CASE WHEN is_new THEN program END), min(program)) AS program,
            min(matched_by) AS matched_by,
            max(CASE
                WHEN cause_us * sign(row_us) >= abs(row_us) / 2 AND evidence IS NOT NULL
                    THEN { 'us': round(abs(cause_us), 6), 'of': evidence, 'cause': cause }
            END) AS why,
            sum(CASE WHEN NOT is_new THEN time_us END) AS base_us,
            sum(CASE WHEN is_new THEN time_us END) AS new_us,
            cast(sum(CASE WHEN NOT is_new THEN executions END) AS bigint) AS base_executions,
            cast(sum(CASE WHEN is_new THEN executions END) AS bigint) AS new_executions,
            min(CASE WHEN is_told_apart AND NOT is_new THEN median_us END) AS base_median_us,
            min(CASE WHEN is_told_apart AND is_new THEN median_us END) AS new_median_us,
            min(CASE WHEN is_told_apart AND NOT is_new THEN p99_us END) AS base_p99_us,
            min(CASE WHEN is_told_apart AND is_new THEN p99_us END) AS new_p99_us
        FROM candidates
        GROUP BY pair_key, label
    )

    SELECT
        name,
        coalesce(p.base_us, 0) AS base_us,
        coalesce(p.new_us, 0) AS new_us,
        coalesce(p.new_us, 0) - coalesce(p.base_us, 0) AS delta_us,
        100 * (p.new_us / nullif(p.base_us, 0) - 1) AS change_pct,
        CASE
            WHEN p.base_us IS NULL THEN 'added'
            WHEN p.new_us IS NULL THEN 'removed'
            ELSE 'matched'
        END AS status,
        matched_by,
        program,
        base_executions,
        new_executions,
        base_median_us,
        new_median_us,
        100 * (new_median_us / nullif(base_median_us, 0) - 1) AS median_change_pct,
        base_p99_us,
        new_p99_us,
        p.why.cause,
        coalesce(p.why.of.detail, 'no one cause holds most of it') AS detail
    FROM pairs AS p;
