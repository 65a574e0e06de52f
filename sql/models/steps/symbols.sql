-- One row per program, and per op outside any, by name alone: shapes may change from step to step.
--
-- reads: contract.ops, contract.preparations, steps.calls, timing.launch_times
CREATE TABLE steps.symbols AS
WITH named AS (
    SELECT run_id, program AS name, TRUE AS is_program FROM timing.launch_times
    UNION
    SELECT run_id, op_name, FALSE FROM contract.ops SEMI JOIN steps.calls USING (op_id)
),

traits AS (
    SELECT
        run_id,
        coalesce(program, op_name) AS name,
        bool_or(phase = 'backward') AS is_backward,
        bool_or(phase = 'forward' AND op_class IN ('matmul', 'convolution', 'attention'))
            AS is_forward,
        bool_and(op_id IN (FROM contract.preparations)) AS prepares
    FROM contract.ops
    WHERE side = 'device'
    GROUP BY ALL
)

SELECT
    n.*,
    row_number() OVER (ORDER BY run_id, n.is_program, name)::INTEGER AS symbol_id,
    coalesce(t.is_backward, FALSE) AS is_backward,
    coalesce(t.is_forward, FALSE) AS is_forward,
    coalesce(t.prepares, FALSE) AS prepares
FROM named AS n
LEFT JOIN traits AS t USING (run_id, name)
WHERE name IS NOT NULL;
