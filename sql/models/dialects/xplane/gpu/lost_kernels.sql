-- One row per run on AMD GPUs with launches whose kernels are missing: that profiler drops events
-- without a word. The last launches may simply not have run yet, unless the GPU had long been free.
-- A launch that only records a graph has no kernel.
--
-- reads: _events, _planes, xplane.kinds, xplane.lines
-- when: FROM _planes WHERE stats['device_vendor'] = 'AMD'
--   OR plane_id IN (SELECT plane_id FROM xplane.kinds WHERE name ^@ 'hip')
INSERT INTO contract.warnings BY NAME
WITH kernels AS MATERIALIZED (
    SELECT l.host_id, e.correlation_id, e.start_ps + e.duration_ps AS end_ps
    FROM _events AS e
    INNER JOIN xplane.lines AS l USING (line_id)
    WHERE l.platform = 'gpu' AND e.correlation_id IS NOT NULL
),

-- Older profilers name a launch after its kernel.
launches AS (
    SELECT k.run_id, k.host_id, e.correlation_id, min(e.start_ps) AS start_ps
    FROM _events AS e
    INNER JOIN xplane.kinds AS k USING (kind_id)
    WHERE
        k.platform = 'host' AND e.correlation_id IS NOT NULL AND k.stats['memcpy_details'] IS NULL
        AND CASE
            WHEN k.name = 'hipGraphLaunch' THEN TRUE
            WHEN regexp_matches(k.stats['hlo_op'], '^(command_buffer|call)') THEN FALSE
            WHEN starts_with(k.name, 'hip') THEN regexp_matches(k.name, 'Launch\w*Kernel')
            ELSE k.stats['device_id'] IS NOT NULL AND k.host_id IN (
                    SELECT p.host_id FROM _planes AS p WHERE p.stats['device_vendor'] = 'AMD'
                )
        END
    GROUP BY ALL
),

judged AS (
    SELECT
        l.*,
        k.host_id IS NULL AS is_lost,
        l.start_ps < max(if(is_lost, NULL, l.start_ps)) OVER (PARTITION BY l.host_id) AS is_passed,
        l.start_ps > last.end_ps AS found_it_free
    FROM launches AS l
    INNER JOIN (SELECT host_id, max(end_ps) AS end_ps FROM kernels GROUP BY ALL) AS last
        USING (host_id)
    LEFT JOIN (SELECT DISTINCT host_id, correlation_id FROM kernels) AS k
        ON l.host_id = k.host_id AND l.correlation_id = k.correlation_id
)

SELECT
    run_id,
    'dropped_events' AS code,
    format('{} of {} launches have no kernel, ', count(*) FILTER (is_lost), count(*))
    || 'so the profiler probably dropped events: times are too low, and idle time too high. '
    || 'Capture fewer steps, and block on their results before the capture ends.' AS message
FROM judged
GROUP BY run_id
HAVING bool_or(is_lost AND is_passed) OR count(*) FILTER (is_lost AND found_it_free) > 2;
