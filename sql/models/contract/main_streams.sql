-- One row per device with streams, with the one that computes longest. That stream follows the
-- program's order, while the others may run ahead or lag behind.
--
-- reads: contract.ops, contract.spans
CREATE VIEW contract.main_streams AS
SELECT s.lane_id, s.stream_id
FROM contract.spans AS s
INNER JOIN contract.ops AS o USING (op_id)
WHERE s.stream_id IS NOT NULL
GROUP BY s.lane_id, s.stream_id
QUALIFY row_number() OVER (
        PARTITION BY s.lane_id
        ORDER BY
            sum(s.end_ps - s.start_ps) FILTER (o.activity = 'compute') DESC NULLS LAST,
            count(*) DESC,
            min(s.start_ps) ASC
    ) = 1;
