-- One row per name of a program, or of an op outside any program. Shapes are ignored, as they may
-- change from step to step. A kernel with no operator counts as backward if its name says so, and
-- then so do the kernels launched with it, as in a graph.
--
-- reads: contract.ops, contract.setup_ops, steps.calls, timing.launch_times
CREATE TABLE steps.symbols AS
WITH named AS (
    SELECT run_id, program AS name, TRUE AS is_program FROM timing.launch_times
    UNION
    SELECT run_id, op_name, FALSE FROM contract.ops SEMI JOIN steps.calls USING (op_id)
),

ops AS MATERIALIZED (
    SELECT
        run_id,
        op_id,
        coalesce(program, op_name) AS name,
        kind = 'unattributed' AND program IS NULL
        AND regexp_matches(op_name, '_(backward|bwd|wgrad)(_[^/]*)?$') AS says_backward,
        phase = 'backward' OR says_backward AS is_backward,
        phase = 'forward' AND NOT says_backward
        AND op_class IN ('matmul', 'convolution', 'attention') AS is_forward
    FROM contract.ops
    WHERE side = 'device'
),

launched_together AS (
    SELECT unnest(list(op_id)) AS op_id, bool_or(o.is_forward) AS is_forward, TRUE AS is_backward
    FROM steps.calls
    SEMI JOIN (FROM steps.calls SEMI JOIN (FROM ops WHERE says_backward) USING (op_id)) AS b
        USING (device_id, issued_ps)
    INNER JOIN ops AS o USING (op_id)
    GROUP BY device_id, issued_ps
),

traits AS (
    SELECT
        o.run_id,
        o.name,
        bool_or(coalesce(t.is_backward, o.is_backward)) AS is_backward,
        bool_or(coalesce(t.is_forward, o.is_forward)) AS is_forward,
        bool_and(op_id IN (FROM contract.setup_ops)) AS is_setup
    FROM ops AS o
    LEFT JOIN (SELECT DISTINCT * FROM launched_together) AS t USING (op_id)
    GROUP BY ALL
)

SELECT
    n.*,
    row_number() OVER (ORDER BY run_id, n.is_program, name)::INTEGER AS symbol_id,
    coalesce(t.is_backward, FALSE) AS is_backward,
    coalesce(t.is_forward, FALSE) AS is_forward,
    coalesce(t.is_setup, FALSE) AS is_setup
FROM named AS n
LEFT JOIN traits AS t USING (run_id, name)
WHERE name IS NOT NULL;
