-- One row per device and step, with its start, from annotations or else from the inferred loop. A
-- device's step_ids are consecutive, in order of time.
--
-- reads: steps.annotated_starts, steps.inferred_starts, timing.devices
CREATE TABLE steps.starts AS
SELECT
    c.*,
    d.run_id,
    d.host_id,
    row_number() OVER (ORDER BY device_id, c.position) AS step_id,
    lead(c.start_ps) OVER in_order AS next_ps,
    lead(c.host_ps) OVER in_order AS next_host_ps,
    lead(c.position) OVER in_order > c.position + 1 AS skips,
    lag(c.position) OVER in_order IS NULL AS is_first
FROM (
    FROM steps.annotated_starts
    UNION ALL
    FROM steps.inferred_starts
) AS c
INNER JOIN timing.devices AS d USING (device_id)
WINDOW in_order AS (PARTITION BY device_id ORDER BY c.position);
