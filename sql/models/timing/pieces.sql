-- One row per stretch in which an op is innermost, or a collective is in flight. The weight counts
-- ops, computing ops and collectives in 21 bits each, as one running sum is faster than three.
--
-- reads: contract.ops, contract.spans, nesting.parents, timing.in_flight, timing.overlap_lanes,
--   timing.self_stretches
CREATE VIEW timing.pieces AS
WITH weights AS (
    SELECT
        op_id,
        CASE activity
            WHEN 'compute' THEN 1 + (1::BIGINT << 21)
            WHEN 'communication' THEN 1 + (1::BIGINT << 42)
            ELSE 1
        END AS weight
    FROM contract.ops
)

SELECT s.lane_id, s.op_id, s.launch_id, s.start_ps, s.end_ps, w.weight
FROM (
    SELECT lane_id, op_id, launch_id, start_ps, end_ps
    FROM contract.spans
    ANTI JOIN nesting.parents USING (span_id)
    WHERE lane_id IN (FROM timing.overlap_lanes) AND end_ps > start_ps
    UNION ALL
    FROM timing.self_stretches
) AS s
INNER JOIN weights AS w USING (op_id)
UNION ALL
SELECT lane_id, NULL, NULL, start_ps, end_ps, 1::BIGINT << 42 FROM timing.in_flight;
