-- One row per launch that ran ops.
--
-- reads: contract.launches, timing.devices, timing.wall_times
CREATE TABLE timing.launch_times AS
SELECT d.run_id, l.*, t.* EXCLUDE (launch_id)
FROM contract.launches AS l
INNER JOIN timing.devices AS d USING (device_id)
INNER JOIN (
    SELECT
        launch_id,
        sum(wall_ps)::BIGINT AS wall_ps,
        min(start_ps) AS start_ps,
        max(end_ps) AS end_ps,
        count(start_ps) AS span_count
    FROM timing.wall_times
    GROUP BY launch_id
) AS t USING (launch_id);
