-- The items of a diff, each with the claim of its op's cause to stand for a larger row. A change in
-- the work counts four times, as it explains more than a change in speed does.
CREATE MACRO _diff_parts(base, run) AS TABLE
    SELECT
        *,
        {
            'claim': round(
                abs(sum(coalesce(new_us, -base_us)) OVER (PARTITION BY row_id))
                * CASE WHEN cause IN ('collective', 'dtype', 'shape', 'calls') THEN 4 ELSE 1 END,
                6
            ),
            'detail': detail,
            'cause': coalesce(cause, '')
        } AS why
    FROM _row_causes(base, run);
