-- One row per annotated step that is followed by a step of another kind, as a training step may be
-- by an evaluation. Its end cannot be told. If that is so for every step, none gets a row.
--
-- reads: contract.step_marks, steps.annotated
CREATE TABLE steps.mixed_steps AS
SELECT host_id, position
FROM (
    SELECT DISTINCT a.host_id, a.position
    FROM contract.step_marks AS m
    ASOF INNER JOIN steps.annotated AS a ON m.host_id = a.host_id AND m.start_ps >= a.start_ps
    WHERE m.name <> a.name AND m.step_num IS NOT NULL AND m.start_ps >= a.end_ps
)
INNER JOIN (SELECT host_id, count(*) AS steps FROM steps.annotated GROUP BY ALL) USING (host_id)
QUALIFY count(*) OVER (PARTITION BY host_id) < steps - 1;
