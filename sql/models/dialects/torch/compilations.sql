-- One row per outermost range of torch.compile. The compiled code runs next, in a region named
-- "F/N": compilation N, from 0, of function F.
--
-- reads: torch.compile_ranges, torch.events, torch.kinds
-- when: FROM torch.kinds WHERE compiles
INSERT INTO contract.compilations BY NAME
WITH first_runs AS (
    SELECT
        e.line_id,
        regexp_extract(k.name, '(\d+)/(\d{1,9})', ['function', 'number']) AS region,
        min(e.start_ps) AS start_ps
    FROM torch.events AS e
    INNER JOIN torch.kinds AS k USING (kind_id)
    WHERE starts_with(k.name, 'Torch-Compiled Region')
    GROUP BY ALL
),

named AS (
    SELECT c.*, if(c.traces, r.region, NULL) AS region
    FROM torch.compile_ranges AS c
    ASOF LEFT JOIN first_runs AS r ON c.line_id = r.line_id AND c.end_ps <= r.start_ps
)

SELECT
    host_id,
    'torch.compile' || coalesce(' region ' || nullif(region['function'], ''), '') AS function_name,
    start_ps,
    end_ps - start_ps AS duration_ps,
    try_cast(region['number'] AS INTEGER) > 0 AS is_recompile,
    FALSE AS is_routine
FROM named;
