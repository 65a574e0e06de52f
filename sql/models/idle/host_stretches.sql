-- One row per stretch in which a thread stays in the same span of each layer, and at the same line
-- of the user's. Together they cover all time. An id matches no span where the layer is empty.
--
-- reads: contract.source_lines, idle.gaps, idle.host_spans, idle.threads
CREATE TABLE idle.host_stretches AS
WITH edges AS (
    SELECT
        s.thread_id,
        s.layer,
        if(side.opens, s.start_ps, s.end_ps) AS at_ps,
        if(side.opens, s.span_id, NULL) AS opened_id,
        row_number() OVER in_time AS place,
        sum(if(side.opens, 1, -1)) OVER in_time AS depth
    FROM idle.host_spans AS s
    CROSS JOIN (VALUES (TRUE), (FALSE)) AS side (opens)
    WINDOW in_time AS (
        PARTITION BY s.thread_id, s.layer
        ORDER BY
            if(side.opens, s.start_ps, s.end_ps) ASC, side.opens ASC, s.end_ps DESC, s.span_id ASC
        ROWS UNBOUNDED PRECEDING
    )
),

moments AS (
    SELECT
        thread_id,
        layer,
        at_ps,
        place,
        coalesce(
            last_value(opened_id IGNORE NULLS)
                OVER (PARTITION BY thread_id, layer, depth ORDER BY place ROWS UNBOUNDED PRECEDING),
            -2 ** 62
        )::BIGINT AS span_id
    FROM edges
    UNION ALL BY NAME
    SELECT t.thread_id, s.at_ps, coalesce(s.user_source, '') AS user_source
    FROM contract.source_lines AS s
    INNER JOIN idle.threads AS t USING (line_id)
    WHERE t.line_id = t.thread_id
    UNION ALL BY NAME
    SELECT DISTINCT thread_id, (-2 ** 61)::BIGINT AS at_ps FROM idle.gaps
)

-- The last value that is not NULL would take quadratic time where a layer is rare.
SELECT
    thread_id,
    at_ps AS start_ps,
    coalesce(lead(at_ps) OVER so_far, (2 ** 61)::BIGINT) AS end_ps,
    arg_max(if(layer = 'range', span_id, NULL), place) OVER so_far AS range_id,
    arg_max(if(layer = 'operator', span_id, NULL), place) OVER so_far AS operator_id,
    arg_max(if(layer = 'call', span_id, NULL), place) OVER so_far AS call_id,
    arg_max(if(layer = 'interruption', span_id, NULL), place) OVER so_far AS interruption_id,
    nullif(arg_max(user_source, at_ps) OVER so_far, '') AS user_source
FROM moments
WINDOW so_far AS (PARTITION BY thread_id ORDER BY at_ps, place ROWS UNBOUNDED PRECEDING)
QUALIFY end_ps > start_ps;
