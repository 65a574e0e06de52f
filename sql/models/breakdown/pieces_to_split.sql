-- One row per piece of an op that must be assigned to steps by its own times, on a device whose ops
-- run side by side. spans_to_split.sql does the same for other devices.
--
-- reads: breakdown.launches, steps.intervals, timing.pieces
INSERT INTO breakdown.spans_to_split BY NAME
SELECT
    p.lane_id AS device_id, p.op_id, l.step_id AS assigned_step_id, p.start_ps, p.end_ps, 1 AS sign
FROM timing.pieces AS p
LEFT JOIN (FROM breakdown.launches WHERE crosses_step) AS l USING (launch_id)
WHERE
    p.op_id IS NOT NULL AND p.lane_id IN (SELECT i.device_id FROM steps.intervals AS i)
    AND needs_split(launch_id, p.end_ps, l.crosses_step, l.step_id, l.until_ps);
