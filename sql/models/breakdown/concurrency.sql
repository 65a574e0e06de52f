-- One row per stretch in which a device runs several ops at once. Only stretches that overlap
-- communication with compute, or lie near a span to split, are kept. `hidden` is the share that is
-- overlapped communication. `lost_ps` and `hidden_ps` are running totals before the row, so an ASOF
-- join gives their value at any moment.
--
-- reads: breakdown.spans_to_split, contract.ops, timing.sweep
-- when: FROM (SELECT 1 FROM breakdown.spans_to_split UNION ALL
--   SELECT 1 FROM contract.ops WHERE activity = 'communication')
CREATE TABLE breakdown.concurrency (
    device_id INTEGER,
    start_ps BIGINT,
    end_ps BIGINT,
    ops BIGINT,
    hidden DOUBLE,
    lost_ps BIGINT,
    hidden_ps BIGINT
);

INSERT INTO breakdown.concurrency BY NAME
WITH near AS (
    SELECT DISTINCT device_id, unnest(generate_series(start_ps >> 27, end_ps >> 27)) AS bucket
    FROM breakdown.spans_to_split
),

concurrent AS (
    SELECT
        s.lane_id AS device_id,
        s.at_ps - s.elapsed_ps AS start_ps,
        s.at_ps AS end_ps,
        s.counts & 2097151 AS ops,
        (s.counts >> 21) & 2097151 AS computing,
        if(computing > 0, least(s.counts >> 42, ops - computing) / ops, 0) AS hidden
    FROM timing.sweep AS s
    LEFT JOIN near AS n ON s.lane_id = n.device_id AND n.bucket = s.at_ps >> 27
    WHERE s.elapsed_ps > 0 AND ops > 1 AND (n.bucket IS NOT NULL OR hidden > 0)
)

SELECT
    * EXCLUDE (computing),
    coalesce(sum(loss_to_others(end_ps - start_ps, ops)) OVER earlier, 0) AS lost_ps,
    coalesce(sum(round(hidden * (end_ps - start_ps))) OVER earlier, 0) AS hidden_ps
FROM concurrent
WINDOW earlier AS (
    PARTITION BY device_id ORDER BY start_ps ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
);
