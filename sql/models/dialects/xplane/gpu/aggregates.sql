-- One row per kernel of aggregated tracing, which gives a count and a sum but no start. Laid end to
-- end after the device's other kernels, each has its whole time as wall time.
--
-- reads: gpu.events
-- when: FROM gpu.events WHERE occurrences IS NOT NULL
CREATE TABLE gpu.aggregates AS
SELECT
    span_of(event_id, 0) AS span_id,
    device_id AS lane_id,
    op_id,
    coalesce(max(e.start_ps + duration_ps) FILTER (e.occurrences IS NULL) OVER on_device, 0)
    + sum(duration_ps) FILTER (e.occurrences IS NOT NULL) OVER (on_device ORDER BY event_id)
        AS end_ps,
    end_ps - duration_ps AS start_ps,
    least(greatest(e.occurrences, 1), 2147483647) AS occurrences
FROM gpu.events AS e
WINDOW on_device AS (PARTITION BY device_id)
QUALIFY e.occurrences IS NOT NULL;
