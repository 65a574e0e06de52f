-- One row per send whose receive was captured. The two have the same size and end together. Two
-- neighbours that exchange with no one else are paired by order, which needs no common clock.
--
-- reads: _hosts, contract.lanes, timing.messages
-- when: FROM timing.messages WHERE one_way IS NOT NULL
CREATE TABLE timing.message_pairs (send_id BIGINT, receive_id BIGINT);

INSERT INTO timing.message_pairs BY NAME
WITH messages AS MATERIALIZED (
    SELECT
        m.*,
        coalesce(h.rank, l.rank, lane_id) AS rank,
        m.end_ps + 1000 * coalesce(
            (h.epoch_ns - min(h.epoch_ns) OVER (PARTITION BY m.run_id))::HUGEINT, 0
        ) AS clock_ps,
        count(DISTINCT lane_id) OVER (PARTITION BY m.collective_id) AS devices
    FROM timing.messages AS m
    INNER JOIN contract.lanes AS l USING (lane_id)
    INNER JOIN _hosts AS h USING (host_id)
    WHERE m.one_way IS NOT NULL
),

sends AS (FROM messages WHERE one_way = 'send'),

receives AS (FROM messages WHERE one_way = 'recv'),

in_order AS MATERIALIZED (
    SELECT s.message_id AS send_id, r.message_id AS receive_id
    FROM sends AS s
    INNER JOIN receives AS r USING (collective_id, number, messages)
    WHERE s.devices = 2 AND abs(s.rank - r.rank) = 1
),

nearest AS (
    SELECT
        s.message_id AS send_id,
        r.message_id AS receive_id,
        (abs(s.rank - r.rank) <> 1, abs(s.clock_ps - r.clock_ps)) AS distance
    FROM (FROM receives WHERE message_id NOT IN (SELECT o.receive_id FROM in_order AS o)) AS r
    INNER JOIN (SELECT DISTINCT collective_id, lane_id FROM sends) AS other
        ON r.collective_id = other.collective_id AND r.lane_id <> other.lane_id
    ASOF INNER JOIN sends AS s
        ON
            r.collective_id = s.collective_id AND other.lane_id = s.lane_id
            AND r.clock_ps >= s.clock_ps - s.took_ps
    WHERE abs(s.clock_ps - r.clock_ps) < least(s.took_ps, r.took_ps)
    QUALIFY
        row_number() OVER (PARTITION BY send_id ORDER BY distance, receive_id) = 1
        AND row_number() OVER (PARTITION BY receive_id ORDER BY distance, send_id) = 1
)

FROM in_order
UNION ALL
SELECT send_id, receive_id FROM nearest;
