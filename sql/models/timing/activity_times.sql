-- One row per lane with overlaps, with the time that it spent on each activity, as unions of
-- intervals.
--
-- reads: timing.overlapping_pieces, timing.pieces, timing.sweep
CREATE TABLE timing.activity_times (
    lane_id INTEGER,
    compute_ps BIGINT,
    exposed_communication_ps BIGINT,
    hidden_communication_ps BIGINT,
    copy_ps BIGINT
);

INSERT INTO timing.activity_times BY NAME
WITH stretches AS (
    SELECT lane_id, counts, elapsed_ps FROM timing.sweep
    UNION ALL
    SELECT lane_id, weight, end_ps - start_ps FROM timing.pieces
    UNION ALL
    SELECT lane_id, weight, start_ps - end_ps FROM timing.overlapping_pieces
),

states AS (
    SELECT
        lane_id,
        counts & 2097151 > 0 AS is_busy,
        (counts >> 21) & 2097151 > 0 AS is_computing,
        counts >> 42 > 0 AS is_communicating,
        sum(elapsed_ps) AS time_ps
    FROM stretches
    GROUP BY ALL
)

SELECT
    lane_id,
    sum(if(is_computing, time_ps, 0)) AS compute_ps,
    sum(if(is_communicating AND NOT is_computing, time_ps, 0)) AS exposed_communication_ps,
    sum(if(is_communicating AND is_computing, time_ps, 0)) AS hidden_communication_ps,
    sum(if(is_busy AND NOT is_communicating AND NOT is_computing, time_ps, 0)) AS copy_ps
FROM states
GROUP BY lane_id;
