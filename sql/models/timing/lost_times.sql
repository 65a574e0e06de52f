-- One row per device with blind spots: how much of them, between its first op and its last, no op
-- accounts for. NULL if it is not known when ops ran.
--
-- reads: contract.blind_spots, contract.spans, timing.lane_totals
-- when: FROM contract.blind_spots
CREATE TABLE timing.lost_times (lane_id INTEGER, lost_ps BIGINT);

INSERT INTO timing.lost_times BY NAME
WITH stretches AS MATERIALIZED (
    SELECT
        lane_id,
        b.start_ps IS NULL AS is_unknown,
        greatest(b.start_ps, t.first_ps, max(b.end_ps) OVER earlier) AS from_ps,
        least(b.end_ps, t.first_ps + t.span_ps) AS to_ps
    FROM contract.blind_spots AS b
    INNER JOIN timing.lane_totals AS t USING (lane_id)
    WINDOW earlier AS (
        PARTITION BY lane_id ORDER BY b.start_ps ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
),

seen AS (
    SELECT
        b.lane_id,
        b.from_ps,
        b.to_ps,
        sum(least(s.end_ps, b.to_ps) - greatest(s.start_ps, b.from_ps)) AS seen_ps
    FROM stretches AS b
    INNER JOIN contract.spans AS s
        ON b.lane_id = s.lane_id AND b.from_ps < s.end_ps AND b.to_ps > s.start_ps
    WHERE b.to_ps > b.from_ps
    GROUP BY ALL
)

SELECT
    lane_id,
    if(bool_or(b.is_unknown), NULL, sum(greatest(to_ps - from_ps - coalesce(s.seen_ps, 0), 0)))
        AS lost_ps
FROM stretches AS b
LEFT JOIN seen AS s USING (lane_id, from_ps, to_ps)
GROUP BY lane_id;
