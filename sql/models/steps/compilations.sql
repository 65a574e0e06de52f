-- One row per compilation, with the annotated step that it is in.
--
-- reads: contract.compilations, steps.annotated
CREATE TABLE steps.compilations AS
SELECT c.*, if(c.start_ps <= a.end_ps, a.step, NULL) AS step
FROM contract.compilations AS c
ASOF LEFT JOIN steps.annotated AS a ON c.host_id = a.host_id AND c.start_ps >= a.start_ps;
