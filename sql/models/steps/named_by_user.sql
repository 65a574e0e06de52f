-- One row per step of a run whose given program is the name of an annotation.
--
-- reads: _runs, steps.annotated
CREATE VIEW steps.named_by_user AS
SELECT run_id FROM _runs AS r INNER JOIN steps.annotated AS a USING (run_id)
WHERE a.name = r.given_program;
