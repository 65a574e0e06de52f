-- One row per annotation that may be a step. TensorFlow also marks the calls inside its steps, so
-- one that is inside another counts only if it has a number.
--
-- reads: _event_stats, _stat_names, raw.events, xplane.kinds
INSERT INTO contract.step_marks BY NAME
WITH numbers AS (
    SELECT s.event_id, min(s.int_value) AS step_num
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    WHERE n.name = 'step_num'
    GROUP BY ALL
)

SELECT
    k.run_id, k.host_id, e.event_id, e.line_id, k.name, n.step_num,
    e.start_ps, e.start_ps + e.duration_ps AS end_ps
FROM raw.events AS e
INNER JOIN xplane.kinds AS k USING (kind_id)
LEFT JOIN numbers AS n USING (event_id)
WHERE k.platform = 'host' AND (k.stats['_r'] IS NOT NULL OR k.name = 'TraceContext')
WINDOW
    on_thread AS (
        PARTITION BY e.line_id ORDER BY e.start_ps ASC, e.duration_ps DESC, e.event_id ASC
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ),
    same_name AS (
        PARTITION BY e.line_id, k.name ORDER BY e.start_ps ASC, e.duration_ps DESC, e.event_id ASC
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
QUALIFY coalesce(
        if(n.step_num IS NULL, max(end_ps) OVER on_thread, max(end_ps) OVER same_name) < end_ps,
        TRUE
    );
