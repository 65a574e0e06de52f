-- One row per launch that was asked for inside an annotated step. An annotation times dispatch, not
-- work.
--
-- reads: contract.step_marks, steps.annotated, steps.dispatches, timing.devices,
--   timing.launch_times
-- when: FROM contract.step_marks
CREATE TABLE steps.launch_steps (launch_id BIGINT, device_id INTEGER, position BIGINT);

INSERT INTO steps.launch_steps BY NAME
WITH dispatched AS (
    SELECT launch_id, l.device_id, d.host_id, w.at_ps
    FROM steps.dispatches AS w
    INNER JOIN timing.launch_times AS l USING (launch_id)
    INNER JOIN timing.devices AS d USING (device_id)
    QUALIFY w.is_nominal = bool_or(w.is_nominal) OVER (PARTITION BY d.host_id)
)

SELECT d.launch_id, d.device_id, a.position
FROM dispatched AS d
ASOF INNER JOIN steps.annotated AS a ON d.host_id = a.host_id AND d.at_ps >= a.start_ps
WHERE d.at_ps <= a.end_ps;
