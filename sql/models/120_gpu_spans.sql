-- when: gpu

-- One row per kernel or copy, with the host call that launched it and, if that call was made
-- inside an "XLA GPU module" event, that event.
CREATE TABLE gpu_events AS
WITH calls AS (
    SELECT
        l.host_id,
        e.correlation_id,
        arg_min(e.line_id, e.start_ps) AS line_id,
        min(e.start_ps) AS start_ps
    FROM _events AS e
    INNER JOIN lines AS l USING (line_id)
    WHERE l.platform = 'host' AND e.correlation_id IS NOT NULL
    GROUP BY ALL
),

modules AS (
    SELECT e.event_id, e.line_id, e.kind_id, e.start_ps, e.start_ps + e.duration_ps AS end_ps
    FROM events AS e
    WHERE e.kind_id IN (
            SELECT k.kind_id FROM kinds AS k
            WHERE k.platform = 'host' AND ends_with(k.name, ':XLA GPU module')
        )
),

calls_in_modules AS (
    SELECT
        c.*,
        if(c.start_ps <= m.end_ps, m.event_id, NULL) AS module_id,
        if(c.start_ps <= m.end_ps, m.kind_id, NULL) AS module_kind_id
    FROM calls AS c
    ASOF LEFT JOIN modules AS m ON c.line_id = m.line_id AND c.start_ps >= m.start_ps
)

SELECT
    e.event_id,
    e.kind_id,
    k.device_id,
    k.op_id,
    k.program_id,
    e.start_ps,
    e.duration_ps,
    c.line_id AS origin_line_id,
    c.start_ps AS origin_ps,
    c.module_id,
    c.module_kind_id,
    c.module_id IS NULL AND k.program IS NOT NULL AS needs_splitting
FROM events AS e
INNER JOIN lines AS l USING (line_id)
INNER JOIN kind_ops AS k USING (kind_id)
LEFT JOIN calls_in_modules AS c USING (host_id, correlation_id)
WHERE l.platform = 'gpu';

-- Kernels with no module event are split into executions where their sequence restarts: at the
-- earliest kernel that runs once per execution. Such a kernel is outside any loop and, to allow
-- for dropped events, at most half again as frequent as the rarest.
CREATE TABLE gpu_launch_ids AS
WITH unlinked AS (
    SELECT e.*, hash(k.program, k.program_id) AS program_key, k.is_entry, k.event_name
    FROM gpu_events AS e
    INNER JOIN kind_ops AS k USING (kind_id)
    WHERE e.needs_splitting
),

kernels AS (
    SELECT
        device_id,
        program_key,
        op_id,
        event_name,
        coalesce(bool_or(is_entry), FALSE) AS is_entry,
        count(*) AS launches,
        min(start_ps) AS first_ps
    FROM unlinked
    GROUP BY ALL
),

ranked AS (
    SELECT
        *,
        launches
        <= 1.5 * min(launches) OVER (PARTITION BY device_id, program_key, is_entry) AS is_rare
    FROM kernels
),

anchors AS (
    SELECT device_id, program_key, op_id, event_name, TRUE AS is_anchor
    FROM ranked
    QUALIFY row_number() OVER (
            PARTITION BY device_id, program_key
            ORDER BY is_entry DESC, is_rare DESC, first_ps ASC, op_id ASC
        ) = 1
)

SELECT
    u.event_id,
    launch_key(
        device_id,
        program_key,
        count(a.is_anchor) OVER (
            PARTITION BY device_id, program_key ORDER BY u.start_ps, u.event_id
            ROWS UNBOUNDED PRECEDING
        )
    ) AS launch_id
FROM unlinked AS u
LEFT JOIN anchors AS a USING (device_id, program_key, op_id, event_name);

CREATE VIEW gpu_spans AS
SELECT
    e.*,
    coalesce(
        split.launch_id,
        if(e.module_id IS NULL, -1 - e.event_id, launch_key(e.device_id, -1, e.module_id))
    ) AS launch_id
FROM gpu_events AS e
LEFT JOIN gpu_launch_ids AS split USING (event_id);

INSERT INTO spans (span_id, lane_id, op_id, launch_id, start_ps, end_ps, occurrences)
SELECT 2 * event_id::BIGINT, device_id, op_id, launch_id, start_ps, start_ps + duration_ps, 1
FROM gpu_spans;

INSERT INTO launches
WITH grouped AS (
    SELECT
        launch_id,
        device_id,
        min(program_id) AS program_id,
        min(module_kind_id) AS module_kind_id,
        min(kind_id) AS kind_id,
        arg_min(origin_line_id, origin_ps) AS origin_line_id,
        min(origin_ps) AS origin_ps
    FROM gpu_spans
    GROUP BY ALL
)

SELECT
    g.launch_id,
    g.device_id,
    coalesce(replace(module.name, ':XLA GPU module', ''), kernel.program) AS program,
    g.program_id,
    NULL AS execution_id,
    g.origin_line_id,
    g.origin_ps
FROM grouped AS g
INNER JOIN kind_ops AS kernel USING (kind_id)
LEFT JOIN kinds AS module ON module.kind_id = g.module_kind_id;

INSERT INTO tangled_lanes SELECT device_id FROM devices WHERE platform = 'gpu';
