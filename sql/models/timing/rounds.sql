-- One row per message whose partners are known. A round, which is one run of a collective, ends for
-- all devices at once, so the last to arrive spends the least time in it, whatever the hosts'
-- clocks say. That time is the transfer, and the rest is waiting.
--
-- reads: timing.message_pairs, timing.messages
CREATE TABLE timing.rounds AS
WITH matched AS (
    SELECT *, hash(collective_id, number) AS round_id
    FROM timing.messages
    WHERE one_way IS NULL
    WINDOW alike AS (PARTITION BY collective_id)
    QUALIFY
        min(messages) OVER alike = max(messages) OVER alike
        AND min(lane_id) OVER alike < max(lane_id) OVER alike
    UNION ALL
    SELECT m.*, p.send_id::UBIGINT
    FROM timing.messages AS m
    INNER JOIN (
        SELECT send_id, unnest([send_id, receive_id]) AS message_id FROM timing.message_pairs
    ) AS p USING (message_id)
)

SELECT
    run_id, round_id, op_id, lane_id, start_ps, took_ps, one_way, number,
    took_ps - min(took_ps) OVER same_round AS wait_ps,
    count(*) OVER same_round AS devices,
    -- Groups that run the same collective side by side do not wait for each other.
    CASE
        WHEN coalesce(devices <= group_size, TRUE)
            THEN arg_min(lane_id, (took_ps, lane_id)) OVER same_round
    END AS late_id
FROM matched
WINDOW same_round AS (PARTITION BY round_id);
