-- One row per time that a device takes part in a collective. Outside a compiled program, a send and
-- its receive have different names, so they are grouped by shape.
--
-- reads: contract.async_pairs, contract.ops, contract.spans, timing.in_flight
-- when: FROM contract.ops WHERE activity = 'communication'
CREATE TABLE timing.messages AS
WITH collectives AS (
    SELECT
        run_id,
        op_id,
        group_size,
        if(hlo_op IS NULL AND collective IN ('send', 'recv'), collective, NULL) AS one_way,
        if(
            one_way IS NULL,
            hash(run_id, program, coalesce(hlo_op, op_name), shape),
            hash(run_id, shape)
        ) AS collective_id,
        op_id IN (SELECT p.start_op_id FROM contract.async_pairs AS p) AND async_part IS NOT NULL
            AS is_in_flight
    FROM contract.ops
    WHERE activity = 'communication' AND async_part IS DISTINCT FROM 'done'
)

SELECT
    c.* EXCLUDE (is_in_flight),
    s.lane_id,
    s.start_ps,
    s.end_ps,
    s.end_ps - s.start_ps AS took_ps,
    row_number() OVER (alike ORDER BY s.start_ps, op_id) AS number,
    count(*) OVER alike AS messages,
    row_number() OVER (ORDER BY s.lane_id, s.start_ps, op_id) AS message_id
FROM (
    SELECT lane_id, op_id, start_ps, end_ps, FALSE AS is_in_flight FROM contract.spans
    UNION ALL
    SELECT lane_id, op_id, start_ps, end_ps, TRUE FROM timing.in_flight
) AS s
INNER JOIN collectives AS c USING (op_id, is_in_flight)
WINDOW alike AS (PARTITION BY c.collective_id, c.one_way, s.lane_id);
