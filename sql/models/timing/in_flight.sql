-- One row per time that an asynchronous collective is in flight, from its start op to its done op.
--
-- reads: contract.async_pairs, contract.spans
-- when: FROM contract.async_pairs
CREATE TABLE timing.in_flight (lane_id INTEGER, op_id INTEGER, start_ps BIGINT, end_ps BIGINT);

INSERT INTO timing.in_flight BY NAME
WITH dones AS (
    SELECT s.lane_id, p.start_op_id, s.start_ps, s.end_ps
    FROM contract.spans AS s
    INNER JOIN contract.async_pairs AS p ON s.op_id = p.done_op_id
),

starts AS (
    SELECT lane_id, op_id, start_ps
    FROM contract.spans
    WHERE op_id IN (SELECT p.start_op_id FROM contract.async_pairs AS p)
)

SELECT d.lane_id, s.op_id, s.start_ps, d.end_ps
FROM dones AS d
ASOF INNER JOIN starts AS s
    ON d.lane_id = s.lane_id AND d.start_op_id = s.op_id AND d.start_ps >= s.start_ps;
