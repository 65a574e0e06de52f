-- One row per gap and cause of it on the host, with the gap's start. Routine host work is blamed on
-- the host's last wait for the device, as far as running ahead would have hidden it (idle.leads).
--
-- reads: idle.gap_pieces, idle.late_kernels, idle.leads, idle.waits
CREATE TABLE idle.gap_causes AS
WITH catching_up AS MATERIALIZED (
    SELECT p.* REPLACE (least(p.idle_ps, l.lead_ps) AS idle_ps), l.wait_id
    FROM idle.gap_pieces AS p
    INNER JOIN idle.leads AS l ON p.rowid = l.piece_id
    WHERE p.is_routine
)

SELECT
    device_id, start_ps, cause, name, user_source,
    min(p.at_ps) AS at_ps,  -- when the host began on it
    sum(p.idle_ps)::BIGINT AS idle_ps
FROM (
    SELECT device_id, start_ps, cause, name, user_source, at_ps, idle_ps FROM idle.gap_pieces
    UNION ALL
    SELECT device_id, start_ps, cause, name, user_source, at_ps, -idle_ps FROM catching_up
    UNION ALL
    SELECT c.device_id, c.start_ps, w.cause, w.name, w.user_source, c.at_ps, c.idle_ps
    FROM catching_up AS c
    INNER JOIN idle.waits AS w USING (wait_id)
    UNION ALL
    SELECT device_id, start_ps, 'dispatch', program, NULL, start_ps, end_ps - start_ps
    FROM idle.late_kernels
) AS p
GROUP BY ALL
HAVING sum(p.idle_ps) > 0;
