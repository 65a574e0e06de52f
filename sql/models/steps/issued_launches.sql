-- One row per launch, with when the host issued it, which decides its step.
--
-- reads: contract.launches, steps.dispatches, timing.devices, timing.launch_times
CREATE VIEW steps.issued_launches AS
SELECT l.*, w.at_ps AS issued_ps
FROM timing.launch_times AS l
LEFT JOIN (
    SELECT launch_id, w.at_ps
    FROM steps.dispatches AS w
    INNER JOIN contract.launches USING (launch_id)
    INNER JOIN timing.devices AS d USING (device_id)
    QUALIFY w.is_nominal = bool_or(w.is_nominal) OVER (PARTITION BY d.host_id)
) AS w USING (launch_id);
