-- One row per work item that a host issued to a device: an execution of a program or, outside
-- programs, a call of an op with all that it ran on one stream. Steps are made of the items that
-- are `is_main`, which run in the program's order.
--
-- reads: contract.blind_spots, contract.main_streams, contract.ops, steps.calls,
--   steps.issued_launches, steps.named_launches, steps.symbols
CREATE TABLE steps.work_items AS
WITH ops AS (
    SELECT o.op_id, s.symbol_id
    FROM contract.ops AS o
    INNER JOIN steps.symbols AS s ON o.run_id = s.run_id AND o.op_name = s.name
    WHERE NOT s.is_program AND o.is_earlier IS NOT TRUE
),

marked AS (
    SELECT
        *,
        coalesce(c.end_ps > max(c.end_ps) OVER earlier, TRUE) AS is_outermost,
        is_outermost AND c.occurrences > 0
        AND coalesce(c.issued_ps <> lag(c.issued_ps) OVER earlier, TRUE) AS begins
    FROM steps.calls AS c
    INNER JOIN ops USING (op_id)
    WINDOW
        earlier AS (
            PARTITION BY c.device_id, c.stream_id
            ORDER BY c.start_ps ASC, c.end_ps DESC, c.span_id ASC
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )
    QUALIFY is_outermost
),

numbered AS (
    SELECT
        *,
        sum(begins::INTEGER) OVER (PARTITION BY device_id, stream_id ORDER BY end_ps) AS number
    FROM marked
),

items AS MATERIALIZED (
    SELECT
        device_id,
        stream_id,
        arg_min(symbol_id, end_ps) AS symbol_id,
        hash(arg_min(op_id, end_ps)) AS work_id,
        min(issued_ps) AS issued_ps,
        min(start_ps) AS start_ps,
        max(end_ps) AS end_ps,
        sum(end_ps - start_ps)::BIGINT AS work_ps,
        count(*) AS kernels,
        0::BIGINT AS clock_offset_ps
    FROM numbered
    GROUP BY device_id, stream_id, number
    UNION ALL BY NAME
    SELECT
        l.device_id,
        l.launch_id,
        s.symbol_id,
        hash(s.symbol_id, l.program_id) AS work_id,
        l.span_count,
        l.issued_ps,
        l.start_ps,
        l.end_ps,
        l.wall_ps AS work_ps,
        l.clock_offset_ps
    FROM steps.issued_launches AS l
    INNER JOIN steps.symbols AS s ON l.run_id = s.run_id AND l.program = s.name AND s.is_program
),

devices AS (
    SELECT
        device_id,
        coalesce(
            2 * sum(work_ps) FILTER (launch_id IS NOT NULL) >= sum(work_ps)
            OR bool_or(launch_id IN (FROM steps.named_launches)),
            FALSE
        ) AS runs_programs
    FROM items
    ANTI JOIN (FROM steps.symbols WHERE is_setup) USING (symbol_id)
    WHERE device_id NOT IN (SELECT u.lane_id FROM contract.blind_spots AS u WHERE u.end_ps IS NULL)
    GROUP BY device_id
)

SELECT
    b.* EXCLUDE (stream_id, clock_offset_ps),
    coalesce(b.issued_ps, b.start_ps + b.clock_offset_ps) AS host_ps,
    if(
        d.runs_programs,
        b.launch_id IS NOT NULL,
        b.launch_id IS NULL AND b.stream_id IS NOT DISTINCT FROM m.stream_id
    ) AS is_main
FROM items AS b
INNER JOIN devices AS d USING (device_id)
LEFT JOIN (
    FROM contract.main_streams WHERE lane_id IN (SELECT c.device_id FROM steps.calls AS c)
) AS m ON b.device_id = m.lane_id;
