-- One row per collective, with the mean of its spans split in two. If its devices were captured for
-- different numbers of rounds, the shortest of their means stands in for the transfer.
--
-- reads: contract.ops, timing.messages, timing.rounds
-- when: FROM contract.ops WHERE activity = 'communication'
CREATE TABLE timing.collective_times (
    op_id INTEGER, wait_ps DOUBLE, transfer_ps DOUBLE, collective_devices INTEGER
);

INSERT INTO timing.collective_times BY NAME
WITH by_round AS (
    SELECT op_id, avg(took_ps - wait_ps) AS transfer_ps, max(devices) AS devices
    FROM timing.rounds
    GROUP BY op_id
),

by_device AS (
    SELECT collective_id, count(*) AS devices, if(devices > 1, min(mean_ps), NULL) AS transfer_ps
    FROM (
        SELECT collective_id, avg(took_ps) AS mean_ps
        FROM timing.messages
        WHERE one_way IS NULL
        GROUP BY collective_id, lane_id
    )
    GROUP BY collective_id
),

ops AS (
    SELECT
        op_id,
        o.mean_ps,
        coalesce(r.transfer_ps, d.transfer_ps) AS transfer_ps,
        coalesce(r.devices, d.devices, 1) AS collective_devices
    FROM (
        SELECT collective_id, op_id, avg(took_ps) AS mean_ps FROM timing.messages GROUP BY ALL
    ) AS o
    LEFT JOIN by_round AS r USING (op_id)
    LEFT JOIN by_device AS d USING (collective_id)
)

SELECT * EXCLUDE (mean_ps), if(transfer_ps > mean_ps, 0, mean_ps - transfer_ps) AS wait_ps
FROM ops;
