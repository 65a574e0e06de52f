-- One row per lane and op.
--
-- reads: contract.spans, timing.deductions
CREATE TABLE timing.lane_ops AS
WITH timed AS (
    SELECT
        lane_id,
        op_id,
        sum(occurrences)::BIGINT AS occurrences,
        count(*) AS span_count,
        sum(end_ps - start_ps)::BIGINT AS total_ps,
        sum(((end_ps - start_ps)::DOUBLE) * (end_ps - start_ps)) AS squares,
        min((end_ps - start_ps) // greatest(occurrences, 1)) AS min_ps,
        max((end_ps - start_ps) // greatest(occurrences, 1)) AS max_ps,
        min(start_ps) AS start_ps,
        max(end_ps) AS end_ps
    FROM contract.spans
    GROUP BY ALL
),

deducted AS (
    SELECT lane_id, op_id, sum(self_ps) AS self_ps, sum(wall_ps) AS wall_ps
    FROM timing.deductions
    GROUP BY ALL
)

SELECT
    t.*,
    (t.total_ps - coalesce(d.self_ps, 0))::BIGINT AS self_ps,
    (t.total_ps - coalesce(d.wall_ps, 0))::BIGINT AS wall_ps
FROM timed AS t
LEFT JOIN deducted AS d USING (lane_id, op_id);
