-- One row per launch in a step of a device's Steps line, in a run without annotated steps. Some
-- profilers mark every execution as a step, so the line counts only if most steps run the same
-- programs.
--
-- reads: _lines, contract.launches, contract.spans, raw.events, xplane.devices, xplane.kinds
-- when: FROM _lines WHERE name = 'Steps'
CREATE TABLE xplane.line_steps (
    run_id VARCHAR,
    host_id INTEGER,
    launch_id BIGINT,
    step_num BIGINT,
    event_id INTEGER,  -- this and the rest are of the first of the host's devices to begin the step
    line_id INTEGER,
    start_ps BIGINT,
    end_ps BIGINT
);

INSERT INTO xplane.line_steps BY NAME
WITH marks AS MATERIALIZED (
    SELECT
        d.run_id,
        d.host_id,
        d.device_id,
        e.event_id,
        e.line_id,
        e.start_ps,
        e.start_ps + e.duration_ps AS end_ps,
        try_cast(regexp_extract(k.name, '\d+$') AS BIGINT) AS stated,
        if(
            count(DISTINCT stated) OVER on_device = count(*) OVER on_device,
            stated,
            row_number() OVER (on_device ORDER BY e.start_ps, e.event_id) - 1
        ) AS step_num
    FROM raw.events AS e
    INNER JOIN _lines AS l USING (line_id)
    INNER JOIN xplane.devices AS d USING (plane_id)
    INNER JOIN xplane.kinds AS k USING (kind_id)
    WHERE l.name = 'Steps' AND d.run_id NOT IN (
            SELECT a.run_id FROM xplane.kinds AS a
            WHERE a.platform = 'host' AND (a.stats['_r'] IS NOT NULL OR a.name = 'TraceContext')
        )
    WINDOW on_device AS (PARTITION BY d.device_id)
),

middles AS (
    SELECT launch_id, l.device_id, l.program, (min(s.start_ps) + max(s.end_ps)) // 2 AS middle_ps
    FROM contract.spans AS s
    INNER JOIN contract.launches AS l USING (launch_id)
    WHERE l.device_id IN (SELECT k.device_id FROM marks AS k)
    GROUP BY launch_id, l.device_id, l.program
),

-- By its middle, as a step's mark may come just after its first program starts.
inside AS MATERIALIZED (
    SELECT s.*, m.launch_id, m.program
    FROM middles AS m
    ASOF INNER JOIN marks AS s ON m.device_id = s.device_id AND m.middle_ps >= s.start_ps
    WHERE m.middle_ps <= s.end_ps
),

alike AS (
    SELECT run_id
    FROM (
        SELECT run_id, step_num, list_sort(list(DISTINCT program)) AS programs
        FROM inside
        GROUP BY run_id, step_num
    )
    GROUP BY run_id, programs
    QUALIFY count(*) >= 0.6 * sum(count(*)) OVER (PARTITION BY run_id)
)

SELECT
    i.run_id,
    i.host_id,
    i.launch_id,
    i.step_num,
    first_value(i.event_id) OVER same_step AS event_id,
    first_value(i.line_id) OVER same_step AS line_id,
    first_value(i.start_ps) OVER same_step AS start_ps,
    first_value(i.end_ps) OVER same_step AS end_ps
FROM inside AS i
SEMI JOIN alike USING (run_id)
WINDOW same_step AS (PARTITION BY i.host_id, i.step_num ORDER BY i.start_ps, i.event_id);
