-- One row per span whose times cannot be true. There are two cases. A profiler writes a time that
-- it lost as 0, which is before the span's launch or far from all other records. And a stream runs
-- its kernels in order, so none can outlast the next two. If many do, several streams were recorded
-- as one, and the spans are kept.
--
-- reads: contract.lanes, contract.spans
-- when: FROM contract.lanes
CREATE TABLE damage.spans (
    span_id BIGINT,
    lane_id INTEGER,
    code VARCHAR,
    issued_ps BIGINT,
    start_ps BIGINT,  -- with end_ps, the stretch in which it ran, if that is known
    end_ps BIGINT
);

INSERT INTO damage.spans BY NAME
WITH timed AS (
    SELECT l.host_id, min(s.start_ps) AS first_ps, max(s.start_ps) AS last_ps
    FROM contract.spans AS s
    INNER JOIN contract.lanes AS l USING (lane_id)
    WHERE s.start_ps > 0
    GROUP BY l.host_id
),

timeless AS MATERIALIZED (
    SELECT s.span_id, lane_id, 'lost_times' AS code, s.issued_ps
    FROM contract.spans AS s
    INNER JOIN contract.lanes USING (lane_id)
    INNER JOIN timed AS t USING (host_id)
    WHERE s.start_ps <= 0 AND (
            s.issued_ps - s.start_ps > if(s.end_ps = s.start_ps, 0, 1e9)
            OR t.first_ps - s.start_ps > greatest(t.last_ps - t.first_ps, 60e12)
        )
),

outlasting AS MATERIALIZED (
    SELECT
        span_id, lane_id, stream_id, op_id, issued_ps, start_ps, end_ps,
        lead(start_ps) OVER in_turn AS next_ps
    FROM contract.spans
    WHERE stream_id IS NOT NULL AND track_id IS NULL
    WINDOW in_turn AS (PARTITION BY lane_id, stream_id ORDER BY start_ps, span_id)
    QUALIFY
        lead(end_ps, 2) OVER in_turn < end_ps
        AND coalesce(lead(issued_ps) OVER in_turn <> issued_ps, TRUE)
),

rare AS MATERIALIZED (
    SELECT o.*
    FROM outlasting AS o
    ANTI JOIN timeless USING (span_id)
    INNER JOIN (
        SELECT lane_id, stream_id, count(*) AS spans
        FROM contract.spans
        SEMI JOIN outlasting USING (lane_id)
        GROUP BY ALL
    ) AS n USING (lane_id, stream_id)
    QUALIFY count(*) OVER (PARTITION BY lane_id, stream_id) <= greatest(n.spans / 100, 2)
),

usual AS (
    SELECT op_id, median(end_ps - start_ps) AS duration_ps
    FROM contract.spans
    SEMI JOIN rare AS alike USING (op_id)
    ANTI JOIN rare AS same USING (span_id)
    GROUP BY op_id
)

FROM timeless
UNION ALL BY NAME
SELECT r.span_id, r.lane_id, 'impossible_durations' AS code, r.start_ps, r.next_ps AS end_ps
FROM rare AS r
LEFT JOIN usual AS u USING (op_id)
-- A kernel with no known launch may be a parallel branch of a graph, so it must be far longer.
WHERE coalesce(
        r.end_ps - r.start_ps > if(r.issued_ps IS NULL, 100, 4) * nullif(u.duration_ps, 0),
        r.issued_ps IS NOT NULL
    );
