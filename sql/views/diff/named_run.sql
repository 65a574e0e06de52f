-- One row, with the id of the run that has this id or name. It is NULL only if `wanted` is.
--
-- reads: _runs
CREATE MACRO _named_run(wanted) AS TABLE
    SELECT
        CASE
            WHEN count(*) = 0 AND wanted IS NOT NULL
                THEN error('There is no run "' || wanted || '". Give a name or an id from runs.')
            ELSE coalesce(min(CASE WHEN run_id = wanted THEN run_id END), min(run_id))
        END AS run_id
    FROM _runs
    WHERE run_id = wanted OR name = wanted;
