-- One row per piece of a gap in which the host did one thing, until the launch that ends the gap
-- had been made. The Python and the small operators between an eager framework's launches are part
-- of launching. An annotation that launches nothing is the user's name for all that runs in it. A
-- piece `is_routine` if a host that ran ahead of its device would have hidden it.
--
-- reads: idle.gaps, idle.host_spans, idle.host_stretches
CREATE TABLE idle.pieces AS
WITH gaps AS MATERIALIZED (
    SELECT
        g.*,
        least(coalesce(c.end_ps, g.asked_ps), g.to_ps) AS launched_ps,
        coalesce(g.program, c.name) AS launcher
    FROM idle.gaps AS g
    ASOF INNER JOIN idle.host_stretches AS h
        ON g.thread_id = h.thread_id AND g.asked_ps >= h.start_ps
    LEFT JOIN idle.host_spans AS c ON h.call_id = c.span_id
    WHERE launched_ps > g.from_ps
),

stretches AS (
    SELECT * RENAME (start_ps AS begin_ps) FROM idle.host_stretches
),

overlapping AS (
    SELECT g.*, h.* EXCLUDE (thread_id)
    FROM gaps AS g
    ASOF INNER JOIN stretches AS h ON g.thread_id = h.thread_id AND g.from_ps >= h.begin_ps
    UNION ALL
    SELECT g.*, h.* EXCLUDE (thread_id)
    FROM stretches AS h
    INNER JOIN (SELECT DISTINCT thread_id, device_id FROM gaps) AS d USING (thread_id)
    ASOF INNER JOIN gaps AS g
        ON h.thread_id = g.thread_id AND d.device_id = g.device_id AND h.begin_ps > g.from_ps
    WHERE h.begin_ps < g.launched_ps
),

described AS (
    SELECT
        p.*,
        is_brief(p.end_ps - p.begin_ps) AS is_short,
        is_pause(p.to_ps - p.from_ps) AS is_in_pause,
        coalesce(r.start_ps > coalesce(p.last_asked_ps, -1) AND r.end_ps <= p.asked_ps, FALSE)
            AS launches_nothing,
        p.is_eager AND NOT is_in_pause
        AND (is_short OR r.start_ps < p.last_asked_ps AND r.end_ps > p.asked_ps)
            AS is_between_launches,
        CASE
            WHEN i.cause IS NOT NULL
                THEN [i.cause, coalesce(if(i.compiles_program, p.program, NULL), i.name)]
            -- The work was asked for before this wait, and a thread of the runtime launches it.
            WHEN c.cause = 'sync' AND c.end_ps > p.asked_ps THEN ['device', NULL]
            WHEN c.cause = 'allocation' THEN [c.cause, c.name]
            WHEN c.cause <> 'dispatch' THEN [c.cause, coalesce(o.name, c.name)]
            WHEN launches_nothing AND (r.cause = 'annotation' OR is_short) THEN [r.cause, r.name]
            WHEN o.name IS NOT NULL AND is_pause(p.end_ps - p.begin_ps) THEN [o.cause, o.name]
            WHEN c.cause = 'dispatch' THEN [c.cause, p.launcher]
            WHEN o.name IS NOT NULL AND NOT is_short THEN [o.cause, o.name]
            WHEN is_between_launches OR is_short AND o.end_ps > p.asked_ps
                THEN ['dispatch', p.launcher]
            ELSE [coalesce(r.cause, o.cause, 'host'), coalesce(r.name, o.name)]
        END AS blame
    FROM overlapping AS p
    LEFT JOIN idle.host_spans AS r ON p.range_id = r.span_id
    LEFT JOIN idle.host_spans AS o ON p.operator_id = o.span_id
    LEFT JOIN idle.host_spans AS c ON p.call_id = c.span_id
    LEFT JOIN idle.host_spans AS i ON p.interruption_id = i.span_id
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
-- What keeps a launch from starting for longer than this is the device's doing.
SELECT
    device_id, thread_id, start_ps, launched_ps, least(to_ps - launched_ps, brief_ps()),
    'dispatch', launcher, NULL, TRUE
FROM gaps
WHERE to_ps > launched_ps;
