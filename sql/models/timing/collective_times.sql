-- One row per collective that several devices ran, with the mean of its spans split in two. A round
-- ends for all at once, so the shortest time in it is the transfer, and the rest is waiting. If the
-- devices were captured for different numbers of rounds, the shortest mean stands in.
--
-- reads: contract.async_pairs, contract.ops, contract.spans, timing.flights
-- when: FROM contract.ops WHERE activity = 'communication'
CREATE TABLE timing.collective_times (
    op_id INTEGER, wait_ps DOUBLE, transfer_ps DOUBLE, collective_devices INTEGER
);

INSERT INTO timing.collective_times BY NAME
WITH collectives AS (
    SELECT
        op_id,
        hash(run_id, program, coalesce(hlo_op, op_name), shape) AS collective,
        op_id IN (SELECT p.start_op_id FROM contract.async_pairs AS p) AND async_part IS NOT NULL
            AS flies
    FROM contract.ops
    WHERE activity = 'communication' AND async_part IS DISTINCT FROM 'done'
),

rounds AS MATERIALIZED (
    SELECT
        c.collective,
        op_id,
        s.lane_id,
        s.end_ps - s.start_ps AS took_ps,
        row_number() OVER (PARTITION BY c.collective, s.lane_id ORDER BY s.start_ps) AS number
    FROM (
        SELECT lane_id, op_id, start_ps, end_ps, FALSE AS flies FROM contract.spans
        UNION ALL
        SELECT lane_id, op_id, start_ps, end_ps, TRUE FROM timing.flights
    ) AS s
    INNER JOIN collectives AS c USING (op_id, flies)
),

by_device AS (
    SELECT collective, count(*) AS devices, min(spans) = max(spans) AS line_up, min(mean_ps) AS ps
    FROM (
        SELECT collective, count(*) AS spans, avg(took_ps) AS mean_ps
        FROM rounds
        GROUP BY collective, lane_id
    )
    GROUP BY collective
),

by_round AS (
    SELECT collective, avg(least_ps) AS ps
    FROM (SELECT collective, min(took_ps) AS least_ps FROM rounds GROUP BY collective, number)
    GROUP BY collective
)

SELECT
    o.op_id,
    if(d.devices > 1, if(d.line_up, r.ps, d.ps), NULL) AS transfer_ps,
    if(d.devices > 1, greatest(o.mean_ps - transfer_ps, 0), NULL) AS wait_ps,
    d.devices AS collective_devices
FROM (SELECT collective, op_id, avg(took_ps) AS mean_ps FROM rounds GROUP BY ALL) AS o
INNER JOIN by_device AS d USING (collective)
INNER JOIN by_round AS r USING (collective);
