-- One row per span of host activity, on threads that a device waited for. Where spans nest, the
-- innermost range and call count, but the outermost operator and interruption.
--
-- reads: contract.interruptions, contract.source_lines, contract.spans, idle.activities, idle.gaps,
--   idle.threads
CREATE VIEW idle.host_spans AS
WITH threads AS MATERIALIZED (
    FROM idle.threads SEMI JOIN idle.gaps USING (thread_id)
),

-- Each gap is widened by pause_ps(), so that the stretches at its ends can be told long or short.
waited AS (
    SELECT
        thread_id,
        least(from_ps, issued_ps) - pause_ps() AS since_ps,
        max(greatest(to_ps, issued_ps)) OVER (PARTITION BY thread_id ORDER BY since_ps) + pause_ps()
            AS until_ps
    FROM idle.gaps
),

spans AS NOT MATERIALIZED (
    SELECT t.thread_id, lane_id, op_id, s.span_id, s.start_ps, s.end_ps, d.activity, d.kind
    FROM contract.spans AS s
    INNER JOIN threads AS t USING (lane_id)
    INNER JOIN (FROM idle.activities WHERE NOT holds_compilation) AS d USING (op_id)
    WHERE s.end_ps > s.start_ps
),

-- Keeps only the dispatches near a gap. Most are made while the device is busy.
dispatches AS (
    SELECT s.*, coalesce(c.start_ps < s.end_ps, FALSE) AS holds_compilation
    FROM (FROM spans WHERE activity = 'dispatch') AS s
    ASOF INNER JOIN waited AS w ON s.thread_id = w.thread_id AND s.end_ps >= w.since_ps
    ASOF LEFT JOIN (FROM spans WHERE activity = 'compile') AS c
        ON s.lane_id = c.lane_id AND s.start_ps <= c.start_ps
    WHERE s.start_ps <= w.until_ps
),

done AS (
    SELECT thread_id, span_id AS id, kind, start_ps, end_ps FROM spans WHERE activity <> 'dispatch'
    UNION ALL
    SELECT s.thread_id, s.span_id, d.kind, s.start_ps, s.end_ps
    FROM dispatches AS s
    INNER JOIN idle.activities AS d USING (op_id, holds_compilation)
    UNION ALL
    SELECT t.thread_id, -row_number() OVER (ORDER BY i.name), d.kind, i.start_ps, i.end_ps
    FROM contract.interruptions AS i
    INNER JOIN (SELECT DISTINCT host_id, thread_id FROM threads) AS t USING (host_id)
    INNER JOIN (FROM idle.activities WHERE op_id IS NULL) AS d
        ON i.cause = d.cause AND i.name IS NOT DISTINCT FROM d.name
    UNION ALL
    SELECT
        s.line_id,
        0,
        d.kind,
        s.at_ps,
        lead(s.at_ps, 1, 1::BIGINT << 61) OVER (PARTITION BY s.line_id ORDER BY s.at_ps)
    FROM contract.source_lines AS s
    SEMI JOIN (FROM threads WHERE line_id = thread_id) USING (line_id)
    INNER JOIN (FROM idle.activities WHERE layer = 'source') AS d
        ON nullif(s.user_source, '') IS NOT DISTINCT FROM d.name
)

SELECT s.*, d.layer, d.layer IN ('operator', 'interruption') AS hides_inner
FROM done AS s
INNER JOIN idle.activities AS d USING (kind);
