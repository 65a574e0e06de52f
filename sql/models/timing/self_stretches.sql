-- One row per stretch in which a parent runs and none of its children does.
--
-- reads: contract.children, nesting.parents, timing.overlap_lanes
-- when: FROM timing.overlap_lanes
CREATE TABLE timing.self_stretches AS
WITH marks AS (
    SELECT parent_id, start_ps, end_ps
    FROM contract.children
    WHERE lane_id IN (FROM timing.overlap_lanes)
    UNION ALL
    SELECT span_id, end_ps, end_ps FROM nesting.parents WHERE lane_id IN (FROM timing.overlap_lanes)
),

reached AS (
    SELECT
        parent_id,
        start_ps,
        max(end_ps) OVER (
            PARTITION BY parent_id ORDER BY start_ps, end_ps
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS covered_until_ps
    FROM marks
)

SELECT
    p.lane_id,
    p.op_id,
    p.launch_id,
    coalesce(r.covered_until_ps, p.start_ps) AS gap_start_ps,
    r.start_ps AS gap_end_ps
FROM reached AS r
INNER JOIN nesting.parents AS p ON r.parent_id = p.span_id
WHERE gap_end_ps > gap_start_ps;
