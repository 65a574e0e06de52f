-- One row per cause of a gap, and per stretch that the profiler lost. A gap's causes follow each
-- other from its start, in the order in which the host began on them.
--
-- reads: _devices, contract.blind_spots, idle.gap_causes
INSERT INTO _gaps BY NAME
WITH placed AS (
    SELECT
        device_id,
        cause,
        name,
        start_ps + sum(idle_ps) OVER (
            PARTITION BY device_id, start_ps ORDER BY at_ps, cause, name, user_source
            ROWS UNBOUNDED PRECEDING
        ) AS end_ps,
        end_ps - idle_ps AS begin_ps
    FROM idle.gap_causes
    UNION ALL
    SELECT lane_id, NULL, NULL, end_ps, start_ps FROM contract.blind_spots
)

SELECT
    device_id,
    cause,
    name,
    begin_ps::BIGINT // 1000 AS start_ns,
    end_ps::BIGINT // 1000 - start_ns AS duration_ns
FROM placed
SEMI JOIN _devices USING (device_id)
WHERE duration_ns > 0;
