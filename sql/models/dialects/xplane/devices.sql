-- One row per device. Its id is that of its lane.
--
-- reads: xplane.kinds, xplane.planes
CREATE TABLE xplane.devices AS
WITH found AS (
    SELECT run_id, host_id, plane_id, replace(name, '/device:', '') AS device
    FROM xplane.planes
    WHERE regexp_full_match(name, '/device:[TG]PU:\d+')
    UNION
    SELECT run_id, host_id, plane_id, device
    FROM xplane.kinds
    WHERE platform = 'cpu'
)

SELECT
    (
        lanes_so_far() + row_number() OVER (ORDER BY host_id, length(device), device, plane_id)
    )::INTEGER AS device_id,
    run_id,
    host_id,
    plane_id,
    device,
    lower(device[:3]) AS platform
FROM found;
