-- One row per kernel or copy, with its launch. Outside any program, it is a launch by itself.
--
-- reads: gpu.events, gpu.split_launches
CREATE VIEW gpu.launch_events AS
SELECT
    e.*,
    coalesce(
        split.launch_id,
        if(e.module_id IS NULL, e.event_id, launch_key(e.device_id, -1, e.module_id))
    ) AS launch_id
FROM gpu.events AS e
LEFT JOIN gpu.split_launches AS split USING (event_id)
WHERE e.occurrences IS NULL;
