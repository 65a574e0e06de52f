-- One row per host thread that a device waited for, or that dispatches most on its host.
--
-- reads: _hosts, _lines, idle.gaps, idle.threads
INSERT INTO _threads BY NAME
SELECT l.run_id, t.lane_id, h.name AS host, l.name
FROM idle.threads AS t
INNER JOIN _lines AS l USING (line_id)
INNER JOIN _hosts AS h USING (host_id)
WHERE
    t.thread_id IN (SELECT g.thread_id FROM idle.gaps AS g)
    OR t.thread_id IN (SELECT m.thread_id FROM idle.threads AS m WHERE m.is_main);
