-- One row per op of the run, across its devices and hosts.
CREATE TABLE op_totals AS
WITH totals AS (
    SELECT
        op_id,
        sum(occurrences) AS occurrences,
        sum(total_ps) AS total_ps,
        sum(self_ps) AS self_ps,
        sum(wall_ps) AS wall_ps,
        min(min_ps) AS min_ps,
        max(max_ps) AS max_ps,
        sqrt(greatest(sum(squares) / sum(span_count) - (sum(total_ps) / sum(span_count)) ** 2, 0))
            AS spread_ps
    FROM lane_ops
    GROUP BY op_id
),

described AS (
    FROM kind_ops
    QUALIFY row_number() OVER (PARTITION BY op_id ORDER BY op_type = '', kind_id) = 1
)

SELECT
    t.* EXCLUDE (spread_ps),
    -- Rounded to a nanosecond, as parallel sums of squares differ in their last digits.
    if(t.min_ps = t.max_ps, 0, round(t.spread_ps, -3)) AS stddev_ps,
    d.run_id,
    d.side,
    d.kind,
    d.op_name,
    d.op_type,
    coalesce(
        d.category,
        CASE
            WHEN d.kind = 'unattributed' THEN 'unattributed'
            WHEN d.op_type NOT IN ('', 'Unknown') THEN d.op_type
            ELSE 'unknown'
        END
    ) AS category,
    d.program_id,
    d.program,
    d.hlo_op,
    d.opcode,
    d.shape,
    d.source,
    d.fusion_members,
    d.member_op_names,
    d.is_recovered,
    d.op_string IS NULL AND d.side = 'device' AS is_nameless,
    d.flops * t.occurrences AS flops,
    d.model_flops * t.occurrences AS model_flops,
    d.bytes_accessed * t.occurrences AS bytes_accessed,
    m.in_steps_ps / steps.device_steps AS step_wall_ps,
    m.in_executions_ps / executed.device_steps AS execution_wall_ps
FROM totals AS t
INNER JOIN described AS d USING (op_id)
LEFT JOIN op_steady_times AS m USING (op_id)
LEFT JOIN step_means AS steps ON d.run_id = steps.run_id AND steps.basis = 'step'
LEFT JOIN step_means AS executed ON d.run_id = executed.run_id AND executed.basis = 'execution';

-- As in XProf, a lane is idle for its span less its ops' self time, and even an empty one
-- gives its side a row.
INSERT INTO _ops BY NAME
WITH every_lane AS (
    SELECT run_id, 'device' AS side, device_id AS lane_id FROM devices
    UNION ALL
    SELECT h.run_id, 'host', -1 - l.line_id
    FROM lines AS l
    INNER JOIN _hosts AS h USING (host_id)
    WHERE l.platform = 'host'
),

idle AS (
    SELECT run_id, side, greatest(span_ps - coalesce(self_ps, 0), 0) AS idle_ps
    FROM every_lane
    LEFT JOIN lanes USING (lane_id)
    UNION ALL
    SELECT run_id, side, self_ps FROM _reported_ops WHERE op_name = 'IDLE' AND op_type = 'IDLE'
)

SELECT
    run_id,
    if(side = 'device', -1, -2) AS op_id,
    side,
    'idle' AS kind,
    'IDLE' AS op_name,
    'IDLE' AS op_type,
    'IDLE' AS op_key,
    'IDLE' AS scope,
    'IDLE' AS category,
    FALSE AS is_recovered,
    0 AS occurrences,
    sum(idle_ps) AS total_ps,
    sum(idle_ps) AS self_ps,
    0 AS wall_ps
FROM idle
GROUP BY run_id, side;
