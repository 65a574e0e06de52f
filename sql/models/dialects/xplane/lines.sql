-- One row per line that holds original events, with the platform that it belongs to.
--
-- reads: _lines, xplane.planes
CREATE TABLE xplane.lines AS
SELECT
    l.run_id,
    l.line_id,
    l.plane_id,
    l.name,
    p.host_id,
    CASE
        WHEN regexp_full_match(p.name, '/device:TPU:\d+') THEN 'tpu'
        WHEN regexp_full_match(p.name, '/device:GPU:\d+') THEN 'gpu'
        WHEN is_host_plane(p.name) THEN 'host'
    END AS platform
FROM _lines AS l
INNER JOIN xplane.planes AS p USING (plane_id)
-- XProf gives the lines that it derives, which repeat other events, ids from 0xdeadbeef on.
WHERE
    l.name <> '_counters_' AND (  -- which are samples, and no work
        starts_with(p.name, '/device:TPU')
        OR (l.native_id & 4294967295) NOT BETWEEN 3735928559 AND 3735928964
    );
