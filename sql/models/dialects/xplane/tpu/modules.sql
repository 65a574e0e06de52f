-- One row per program execution.
--
-- reads: raw.events, xplane.devices, xplane.kinds, xplane.lines
-- when: FROM xplane.devices WHERE platform = 'tpu'
CREATE TABLE tpu.modules AS
SELECT
    e.event_id AS launch_id,
    d.device_id,
    d.host_id,
    e.start_ps,
    e.start_ps + e.duration_ps AS end_ps,
    coalesce(e.start_ps - e.device_start_ps, 0) AS clock_offset_ps,
    e.execution_id,
    e.consumer_id,
    k.program,
    k.program_id
FROM raw.events AS e
INNER JOIN xplane.lines AS l USING (line_id)
INNER JOIN xplane.devices AS d USING (plane_id)
INNER JOIN (
    SELECT
        kind_id,
        regexp_replace(name, '\(-?\d+\)$', '') AS program,
        as_id(regexp_extract(name, '\((-?\d+)\)$', 1)) AS program_id
    FROM xplane.kinds
    WHERE platform = 'tpu'
) AS k USING (kind_id)
WHERE l.platform = 'tpu' AND l.name = 'XLA Modules';
