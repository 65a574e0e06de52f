-- One row per span with children, and their durations added up.
--
-- reads: contract.children, contract.spans
CREATE TABLE nesting.parents AS
SELECT
    s.span_id,
    s.lane_id,
    s.op_id,
    s.launch_id,
    s.start_ps,
    s.end_ps,
    least(c.children_ps, s.end_ps - s.start_ps)::BIGINT AS children_ps
FROM contract.spans AS s
INNER JOIN (
    SELECT parent_id, sum(end_ps - start_ps) AS children_ps
    FROM contract.children
    GROUP BY parent_id
) AS c ON s.span_id = c.parent_id;
