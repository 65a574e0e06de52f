-- One row per compilation, with the annotated step that it is in. A function's compilations recur
-- if there are three, in different steps, and the last comes after half of the devices' work.
--
-- reads: contract.compilations, steps.annotated, steps.starts, timing.devices, timing.launch_times
-- when: FROM contract.compilations
CREATE TABLE steps.compilations (
    host_id INTEGER,
    function_name VARCHAR,
    program VARCHAR,
    start_ps BIGINT,
    duration_ps BIGINT,
    is_recompile BOOLEAN,
    is_routine BOOLEAN,
    step BIGINT,
    recurs BOOLEAN,
    is_before_loop BOOLEAN
);

INSERT INTO steps.compilations BY NAME
WITH placed AS (
    SELECT c.*, if(c.start_ps <= a.end_ps, a.step, NULL) AS step, t.position
    FROM contract.compilations AS c
    ASOF LEFT JOIN steps.starts AS t ON c.host_id = t.host_id AND c.start_ps >= t.host_ps
    ASOF LEFT JOIN steps.annotated AS a ON c.host_id = a.host_id AND c.start_ps >= a.start_ps
),

halfway AS (
    SELECT host_id, min(start_ps) AS at_ps
    FROM (
        SELECT d.host_id, l.start_ps
        FROM timing.launch_times AS l
        INNER JOIN timing.devices AS d USING (device_id)
        QUALIFY
            2 * sum(l.wall_ps) OVER (PARTITION BY d.host_id ORDER BY l.start_ps)
            >= sum(l.wall_ps) OVER (PARTITION BY d.host_id)
    )
    GROUP BY host_id
)

SELECT
    p.* EXCLUDE (position),
    count(DISTINCT coalesce(p.step, p.position, -p.start_ps)) OVER same_function >= 3
    AND coalesce(max(p.start_ps) OVER same_function > h.at_ps, FALSE) AS recurs,
    coalesce(p.step, p.position) IS NULL
    AND host_id IN (SELECT t.host_id FROM steps.starts AS t WHERE t.position > 1) AS is_before_loop
FROM placed AS p
LEFT JOIN halfway AS h USING (host_id)
WINDOW same_function AS (PARTITION BY host_id, p.function_name);
