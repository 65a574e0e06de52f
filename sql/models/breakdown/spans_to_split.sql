-- One row per span that must be assigned to steps by its own times: it is in no launch, or runs
-- past its launch's step. A child has a row with sign -1, as its time comes off its parent's.
--
-- reads: breakdown.launches, contract.children, contract.spans, steps.intervals, steps.starts,
--   timing.overlap_lanes
-- when: FROM steps.starts
CREATE TABLE breakdown.spans_to_split (
    device_id INTEGER,
    op_id INTEGER,
    assigned_step_id BIGINT,  -- the step that its launch gave its time to
    start_ps BIGINT,
    end_ps BIGINT,
    sign INTEGER
);

INSERT INTO breakdown.spans_to_split BY NAME
WITH spans AS MATERIALIZED (
    SELECT s.lane_id, s.span_id, s.op_id, l.step_id, s.start_ps, s.end_ps
    FROM contract.spans AS s
    ANTI JOIN timing.overlap_lanes USING (lane_id)
    LEFT JOIN (FROM breakdown.launches WHERE crosses_step) AS l USING (launch_id)
    WHERE
        lane_id IN (SELECT i.device_id FROM steps.intervals AS i)
        AND needs_split(launch_id, s.end_ps, l.crosses_step, l.step_id, l.until_ps)
)

SELECT lane_id AS device_id, op_id, step_id AS assigned_step_id, start_ps, end_ps, 1 AS sign
FROM spans
UNION ALL
SELECT p.lane_id, p.op_id, p.step_id, c.start_ps, c.end_ps, -1
FROM contract.children AS c
INNER JOIN spans AS p ON c.parent_id = p.span_id;
