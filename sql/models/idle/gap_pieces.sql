-- One row per piece of a gap in which the host did one thing, up to the launch that ends the gap.
-- Python and small operators between an eager framework's launches count as dispatch. An annotation
-- that launches nothing is blamed for all that runs inside it. A piece `is_routine` if a host that
-- ran ahead of its device would have hidden it.
--
-- reads: idle.activities, idle.gaps, idle.host_stretches
CREATE TABLE idle.gap_pieces AS
WITH gaps AS MATERIALIZED (
    SELECT
        g.*,
        h.ended_gap_id AS gap_id,
        least(coalesce(h.call_end_ps, g.issued_ps), g.to_ps) AS launched_ps,
        coalesce(g.program, c.name) AS launcher,
        lead(g.from_ps) OVER (PARTITION BY g.device_id, g.thread_id ORDER BY g.from_ps, g.start_ps)
            AS next_ps
    FROM idle.gaps AS g
    INNER JOIN (FROM idle.host_stretches WHERE ended_gap_id >= 0) AS h ON g.rowid = h.ended_gap_id
    LEFT JOIN idle.activities AS c ON h.call_kind = c.kind
    WHERE launched_ps > g.from_ps
),

-- Gaps may overlap on the host's clock. A stretch then goes to the last that began before it.
overlapping AS (
    FROM idle.host_stretches AS h
    INNER JOIN gaps AS g USING (gap_id)
    WHERE h.begin_ps <= least(g.launched_ps - 1, g.next_ps)
),

described AS (
    SELECT
        p.*,
        u.name AS user_source,
        is_brief(p.end_ps - p.begin_ps) AS is_short,
        is_pause(p.to_ps - p.from_ps) AS is_in_pause,
        coalesce(
            p.range_start_ps > coalesce(p.last_issued_ps, -1) AND p.range_end_ps <= p.issued_ps,
            FALSE
        ) AS launches_nothing,
        p.is_eager AND NOT is_in_pause
        AND (is_short OR p.range_start_ps < p.last_issued_ps AND p.range_end_ps > p.issued_ps)
            AS is_between_launches,
        CASE
            WHEN i.cause IS NOT NULL
                THEN [i.cause, coalesce(if(i.compiles_program, p.program, NULL), i.name)]
            -- The work was asked for before this wait, and a thread of the runtime launches it.
            WHEN c.cause = 'sync' AND p.call_end_ps > p.issued_ps THEN ['device', NULL]
            WHEN c.cause = 'allocation' THEN [c.cause, c.name]
            WHEN c.cause <> 'dispatch' THEN [c.cause, coalesce(o.name, c.name)]
            WHEN launches_nothing AND (r.cause = 'annotation' OR is_short) THEN [r.cause, r.name]
            WHEN o.name IS NOT NULL AND is_pause(p.end_ps - p.begin_ps) THEN [o.cause, o.name]
            WHEN c.cause = 'dispatch' THEN [c.cause, p.launcher]
            WHEN o.name IS NOT NULL AND NOT is_short THEN [o.cause, o.name]
            WHEN is_between_launches OR is_short AND p.operator_end_ps > p.issued_ps
                THEN ['dispatch', p.launcher]
            ELSE [coalesce(r.cause, o.cause, 'host'), coalesce(r.name, o.name)]
        END AS blame
    FROM overlapping AS p
    LEFT JOIN idle.activities AS r ON p.range_kind = r.kind
    LEFT JOIN idle.activities AS o ON p.operator_kind = o.kind
    LEFT JOIN idle.activities AS c ON p.call_kind = c.kind
    LEFT JOIN idle.activities AS i ON p.interruption_kind = i.kind
    LEFT JOIN idle.activities AS u ON p.source_kind = u.kind
)

SELECT
    device_id,
    thread_id,
    start_ps,
    greatest(begin_ps, from_ps) AS at_ps,
    least(end_ps, launched_ps) - at_ps AS idle_ps,
    blame[1] AS cause,
    blame[2] AS name,
    if(cause = 'dispatch', NULL, user_source) AS user_source,
    cause = 'dispatch'
    OR cause IN ('host', 'annotation') AND NOT is_in_pause AND NOT launches_nothing AS is_routine
FROM described
WHERE cause <> 'device'
UNION ALL
-- After the call, at most brief_ps() counts as dispatch. Any further delay is the device's.
SELECT
    device_id, thread_id, start_ps, launched_ps, least(to_ps - launched_ps, brief_ps()),
    'dispatch', launcher, NULL, TRUE
FROM gaps
WHERE to_ps > launched_ps;
