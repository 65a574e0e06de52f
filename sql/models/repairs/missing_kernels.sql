-- One row per device and launch whose kernel is missing, with the stretch of the main stream in
-- which it would have run. The last launches get no stretch, as they may not have run yet. If as
-- many kernels lack a launch, only the links were lost, and no kernel is missing.
--
-- reads: contract.lanes, contract.lost_kernels, contract.main_streams, contract.ops,
--   contract.spans, damage.spans
-- when: FROM (SELECT 1 FROM contract.lost_kernels UNION ALL SELECT 1 FROM damage.spans)
CREATE TABLE repairs.missing_kernels (
    lane_id INTEGER,
    issued_ps BIGINT,
    is_dropped BOOLEAN,  -- or else it was recorded without its time
    device_was_idle BOOLEAN,
    start_ps BIGINT,
    end_ps BIGINT
);

INSERT INTO repairs.missing_kernels BY NAME
WITH hosts AS (
    SELECT host_id, count(*) AS calls, min(issued_ps) AS first_ps
    FROM contract.lost_kernels
    GROUP BY host_id
),

explained AS (
    SELECT host_id
    FROM contract.spans AS s
    INNER JOIN contract.lanes USING (lane_id)
    INNER JOIN hosts AS h USING (host_id)
    ANTI JOIN (FROM contract.ops WHERE is_earlier) USING (op_id)
    WHERE s.stream_id IS NOT NULL AND s.issued_ps IS NULL AND s.start_ps >= h.first_ps
    GROUP BY host_id, h.calls
    HAVING count(*) >= h.calls
),

missing AS (
    SELECT l.lane_id, u.issued_ps, TRUE AS is_dropped
    FROM contract.lost_kernels AS u
    ANTI JOIN explained USING (host_id)
    INNER JOIN contract.lanes AS l USING (host_id)
    WHERE l.side = 'device'
    UNION ALL
    SELECT lane_id, issued_ps, FALSE FROM damage.spans WHERE issued_ps IS NOT NULL
),

in_order AS (
    SELECT lane_id, issued_ps, start_ps, end_ps
    FROM contract.spans
    SEMI JOIN contract.main_streams USING (lane_id, stream_id)
    WHERE issued_ps IS NOT NULL
    UNION ALL BY NAME
    FROM missing
),

placed AS (
    SELECT
        lane_id,
        issued_ps,
        is_dropped,
        max(end_ps) OVER (PARTITION BY lane_id ORDER BY issued_ps ASC) AS since_ps,
        min(start_ps) OVER (PARTITION BY lane_id ORDER BY issued_ps DESC) AS until_ps,
        max(end_ps - start_ps) OVER (PARTITION BY lane_id) AS longest_ps
    FROM in_order
    QUALIFY is_dropped IS NOT NULL
)

SELECT
    lane_id,
    issued_ps,
    is_dropped,
    -- A kernel that was still running when the capture ended has no record either.
    issued_ps > since_ps + longest_ps AS device_was_idle,
    least(greatest(since_ps, issued_ps), until_ps) AS start_ps,
    until_ps AS end_ps
FROM placed;
