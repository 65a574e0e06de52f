-- One row per copy that names no program, and lies inside an execution on its device.
--
-- reads: gpu.events, gpu.launch_events
-- when: FROM gpu.events WHERE is_stray_copy
CREATE TABLE gpu.copies_in_programs (event_id INTEGER, launch_id BIGINT);

INSERT INTO gpu.copies_in_programs BY NAME
WITH executions AS (
    SELECT launch_id, device_id, min(start_ps) AS start_ps, max(start_ps + duration_ps) AS end_ps
    FROM gpu.launch_events
    WHERE needs_splitting OR module_id IS NOT NULL
    GROUP BY ALL
)

SELECT c.event_id, x.launch_id
FROM (FROM gpu.launch_events WHERE is_stray_copy) AS c
ASOF INNER JOIN executions AS x ON c.device_id = x.device_id AND c.start_ps >= x.start_ps
WHERE c.start_ps + c.duration_ps <= x.end_ps;
