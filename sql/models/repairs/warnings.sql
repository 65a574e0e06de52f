-- One row per run and kind of damage. Launches after a device's last kernel count only if several
-- were made while it was idle.
--
-- reads: contract.lanes, damage.spans, repairs.missing_kernels
-- when: FROM (SELECT 1 FROM repairs.missing_kernels UNION ALL SELECT 1 FROM damage.spans)
INSERT INTO contract.warnings BY NAME
SELECT
    l.run_id,
    d.code,
    count(*) || if(
        d.code = 'lost_times',
        ' record(s) have a time of 0, so the profiler lost it.',
        ' kernel(s) outlast later work on their own stream, which cannot be.'
    ) || ' They are left out, so totals are too low, and their steps do not count.' AS message
FROM damage.spans AS d
INNER JOIN contract.lanes AS l USING (lane_id)
GROUP BY l.run_id, d.code
UNION ALL
SELECT
    l.run_id,
    'dropped_events',
    count(DISTINCT [l.host_id, h.issued_ps])
    || ' launches have no kernel, so the profiler dropped events. Totals are too low, and the '
    || 'steps that lack them do not count. Capture fewer steps, and wait for their results '
    || 'before the capture ends.'
FROM repairs.missing_kernels AS h
INNER JOIN contract.lanes AS l USING (lane_id)
WHERE h.is_dropped
GROUP BY l.run_id
HAVING count(h.end_ps) > 0 OR count(DISTINCT h.issued_ps) FILTER (h.device_was_idle) > 2;
