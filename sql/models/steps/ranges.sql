-- One row per annotation that is not a step mark. One that recurs may still show where steps begin.
--
-- reads: _runs, contract.lanes, contract.ops, contract.spans
CREATE VIEW steps.ranges AS
SELECT
    o.run_id,
    l.host_id,
    o.op_name AS name,
    coalesce(o.is_update, FALSE) AS is_update,
    coalesce(o.op_name = r.given_program, FALSE) AS is_named,
    s.start_ps,
    s.end_ps
FROM contract.ops AS o
INNER JOIN _runs AS r USING (run_id)
INNER JOIN contract.spans AS s USING (op_id)
INNER JOIN contract.lanes AS l USING (lane_id)
WHERE o.is_update OR o.activity = 'annotation';
