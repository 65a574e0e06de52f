-- One row per span that a timeline draws. One that stands for several has no place on it.
--
-- reads: _devices, _threads, contract.ops, contract.spans, nesting.parents
INSERT INTO _spans BY NAME
SELECT
    lane_id,
    op_id,
    s.start_ps // 1000 AS start_ns,
    s.end_ps // 1000 - start_ns AS duration_ns,
    coalesce(p.children_ps // 1000, 0) AS children_ns
FROM contract.spans AS s
SEMI JOIN (
    SELECT device_id AS lane_id FROM _devices
    UNION ALL
    SELECT lane_id FROM _threads
) USING (lane_id)
SEMI JOIN (FROM contract.ops WHERE side = 'device' OR activity IS NOT NULL) USING (op_id)
LEFT JOIN (
    SELECT span_id, children_ps
    FROM nesting.parents
    WHERE lane_id IN (SELECT d.device_id FROM _devices AS d)
) AS p USING (span_id)
WHERE s.occurrences <= 1 AND duration_ns > 0;
