-- One row per outermost wait of a thread for its device, with what the time after it is blamed on.
--
-- reads: contract.waits, idle.activities, idle.host_stretches, idle.threads
CREATE TABLE idle.waits AS
SELECT
    h.wait_id,
    t.thread_id,
    w.start_ps,
    w.end_ps,
    if(c.cause = 'allocation', c.cause, 'sync') AS cause,
    if(c.cause = 'allocation', c.name, coalesce(o.name, c.name)) AS name,
    u.name AS user_source
FROM contract.waits AS w
INNER JOIN idle.threads AS t USING (line_id)
INNER JOIN (FROM idle.host_stretches WHERE wait_id >= 0) AS h ON w.rowid = h.wait_id
LEFT JOIN idle.activities AS o ON h.operator_kind = o.kind
LEFT JOIN idle.activities AS c ON h.call_kind = c.kind
LEFT JOIN idle.activities AS u ON h.source_kind = u.kind
QUALIFY coalesce(
        w.end_ps > max(w.end_ps) OVER (
            PARTITION BY t.thread_id ORDER BY w.start_ps ASC, w.end_ps DESC
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ),
        TRUE
    );
