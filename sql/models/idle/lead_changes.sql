-- One row per change in a host's lead: how far it would run ahead of its device if it never waited
-- for it. Each wait adds its length to the lead, and each piece of idle time uses some up.
--
-- reads: idle.gap_pieces, idle.waits
CREATE VIEW idle.lead_changes AS
SELECT * EXCLUDE (device_id, thread_id), (device_id::BIGINT << 32) + thread_id AS series_id
FROM (
    SELECT
        device_id, thread_id, at_ps, start_ps AS gap_ps, FALSE AS is_wait, rowid AS id,
        -idle_ps AS change_ps
    FROM idle.gap_pieces
    WHERE thread_id IN (SELECT w.thread_id FROM idle.waits AS w)
    UNION ALL
    SELECT p.device_id, thread_id, w.start_ps, NULL, TRUE, w.wait_id, w.end_ps - w.start_ps
    FROM idle.waits AS w
    INNER JOIN (SELECT DISTINCT device_id, thread_id FROM idle.gap_pieces) AS p USING (thread_id)
);
