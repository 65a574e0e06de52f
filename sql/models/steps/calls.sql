-- One row per span on a device that is in no program.
--
-- reads: contract.launches, contract.spans, steps.issued_launches, timing.devices
CREATE TABLE steps.calls AS
SELECT
    s.lane_id AS device_id,
    s.span_id,
    s.stream_id,
    s.op_id,
    s.occurrences,
    s.start_ps,
    s.end_ps,
    if(l.span_count > 1, s.issued_ps, l.issued_ps) AS issued_ps
FROM contract.spans AS s
SEMI JOIN timing.devices AS d ON s.lane_id = d.device_id
ANTI JOIN (FROM contract.launches WHERE program IS NOT NULL) USING (launch_id)
LEFT JOIN steps.issued_launches AS l USING (launch_id);
