-- One row per host and step. If annotations of several names could be the step, it is the one that
-- the user named, or else one named like "train", or else the most frequent.
--
-- reads: _runs, contract.step_marks
CREATE TABLE steps.annotated AS
WITH chosen AS (
    SELECT run_id, m.name
    FROM contract.step_marks AS m
    INNER JOIN _runs AS r USING (run_id)
    GROUP BY run_id, m.name, r.given_program
    QUALIFY row_number() OVER (
            PARTITION BY run_id
            ORDER BY
                m.name IS NOT DISTINCT FROM r.given_program DESC,
                count(*) > 2 AND m.name ILIKE '%train%' AND m.name NOT ILIKE '%epoch%' DESC,
                count(*) DESC,
                m.name ASC
        ) = 1
)

SELECT
    * EXCLUDE (step_num),
    row_number() OVER (PARTITION BY host_id ORDER BY start_ps, event_id) AS position,
    if(
        count(DISTINCT step_num) OVER (PARTITION BY host_id) = count(*) OVER (PARTITION BY host_id),
        step_num,
        position - 1
    ) AS step
FROM contract.step_marks
SEMI JOIN chosen USING (run_id, name);
