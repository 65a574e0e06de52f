-- One row per stretch in which a thread that a device waited for is in one innermost host op. The
-- whole of a call that compiles counts as compilation, as it traces and lowers too.
--
-- reads: contract.ops, contract.spans, idle.gaps
-- when: FROM idle.gaps WHERE thread_id IS NOT NULL
CREATE TABLE idle.host_stretches (
    thread_id INTEGER, start_ps BIGINT, end_ps BIGINT, op_id INTEGER, cause VARCHAR
);

INSERT INTO idle.host_stretches BY NAME
WITH spans AS (
    SELECT
        s.lane_id,
        s.span_id,
        s.start_ps,
        s.end_ps,
        op_id,
        o.activity,
        min(if(o.activity = 'compile', s.start_ps, NULL)) OVER (
            PARTITION BY s.lane_id ORDER BY s.start_ps DESC
        ) AS next_compile_ps
    FROM contract.spans AS s
    INNER JOIN contract.ops AS o USING (op_id)
    WHERE
        o.activity IS NOT NULL AND s.end_ps > s.start_ps
        AND s.lane_id IN (SELECT g.thread_id FROM idle.gaps AS g)
),

edges AS (
    SELECT
        s.lane_id,
        if(side.opens, s.start_ps, s.end_ps) AS at_ps,
        if(s.activity = 'dispatch' AND s.next_compile_ps < s.end_ps, 'compile', s.activity)
            AS cause,
        if(side.opens, { 'op_id': s.op_id, 'cause': cause }, NULL) AS opened,
        row_number() OVER in_time AS place,
        sum(if(side.opens, 1, -1)) OVER in_time AS depth,
        lead(at_ps) OVER in_time AS next_ps
    FROM spans AS s
    CROSS JOIN (VALUES (TRUE), (FALSE)) AS side (opens)
    WINDOW in_time AS (
        PARTITION BY s.lane_id
        ORDER BY
            if(side.opens, s.start_ps, s.end_ps) ASC, side.opens ASC, s.end_ps DESC, s.span_id ASC
        ROWS UNBOUNDED PRECEDING
    )
),

innermost AS (
    SELECT
        *,
        last_value(opened IGNORE NULLS) OVER (PARTITION BY lane_id, depth ORDER BY place) AS op
    FROM edges
)

SELECT lane_id AS thread_id, at_ps AS start_ps, next_ps AS end_ps, unnest(op)
FROM innermost
WHERE depth > 0 AND next_ps > at_ps;
