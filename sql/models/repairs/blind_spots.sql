-- One row per stretch in which a missing or an impossible kernel ran.
--
-- reads: damage.spans, repairs.missing_kernels
-- when: FROM (SELECT 1 FROM repairs.missing_kernels UNION ALL SELECT 1 FROM damage.spans)
INSERT INTO contract.blind_spots BY NAME
SELECT lane_id, min(start_ps) AS start_ps, end_ps
FROM (
    SELECT lane_id, start_ps, end_ps FROM repairs.missing_kernels
    UNION ALL
    SELECT lane_id, start_ps, end_ps FROM damage.spans
)
WHERE end_ps IS NOT NULL
GROUP BY lane_id, end_ps;
