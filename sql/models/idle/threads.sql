-- One row per host thread of which something is known. A helper shares the thread_id of the thread
-- that it works for. A host's main thread is the one that dispatches most.
--
-- reads: contract.helper_threads, contract.lanes, contract.ops, timing.lane_ops
CREATE TABLE idle.threads AS
WITH activities AS (
    SELECT
        t.lane_id,
        sum(t.occurrences) FILTER (o.activity = 'dispatch') AS dispatches,
        sum(t.total_ps) AS total_ps
    FROM timing.lane_ops AS t
    INNER JOIN contract.ops AS o USING (op_id)
    WHERE o.side = 'host' AND o.activity IS NOT NULL
    GROUP BY t.lane_id
)

SELECT
    l.host_id,
    line_id,
    lane_id,
    coalesce(h.main_line_id, line_id) AS thread_id,
    row_number() OVER (
        PARTITION BY l.host_id ORDER BY a.dispatches DESC, a.total_ps DESC, lane_id ASC
    ) = 1 AS is_main
FROM contract.lanes AS l
INNER JOIN activities AS a USING (lane_id)
LEFT JOIN contract.helper_threads AS h USING (line_id);
