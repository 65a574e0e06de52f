-- One row per program. Hosts number their programs separately, so across hosts a program is its
-- name and its order among that host's programs of the name.
CREATE TABLE program_keys AS
SELECT
    l.device_id,
    l.program,
    l.program_id,
    dense_rank() OVER (PARTITION BY d.host_id, l.program ORDER BY l.program_id) AS variant
FROM (SELECT DISTINCT device_id, program, program_id FROM launch_times WHERE program IS NOT NULL)
        AS l
INNER JOIN devices AS d USING (device_id);

CREATE VIEW program_launches AS
SELECT l.*, k.variant
FROM launch_times AS l
INNER JOIN program_keys AS k
    ON
        l.device_id = k.device_id AND l.program = k.program
        AND l.program_id IS NOT DISTINCT FROM k.program_id;

CREATE TABLE programs AS
SELECT
    run_id,
    program,
    variant,
    min(program_id) AS program_id,
    count(*) AS executions,
    count(DISTINCT device_id) AS device_count,
    sum(wall_ps) AS wall_ps
FROM program_launches
GROUP BY run_id, program, variant;

INSERT INTO _programs BY NAME SELECT * EXCLUDE (variant) FROM programs;

CREATE VIEW busy_times AS
SELECT run_id, sum(busy_ps) AS busy_ps FROM _devices GROUP BY run_id;

CREATE VIEW runs_with_named_steps AS
SELECT run_id FROM _runs AS r INNER JOIN annotated_steps AS a USING (run_id)
WHERE a.name = r.given_program;

-- One row per execution of the main program: the one that the user named, or else the one that
-- holds at least 80% of the busy time.
CREATE TABLE executions AS
WITH main_program AS (
    SELECT run_id, p.program, p.variant
    FROM programs AS p
    INNER JOIN _runs AS r USING (run_id)
    INNER JOIN busy_times AS b USING (run_id)
    WHERE CASE
            WHEN r.given_program IS NOT NULL AND run_id NOT IN (FROM runs_with_named_steps)
                THEN r.given_program IN (p.program, p.program_id::VARCHAR)
                    OR p.program = 'jit_' || r.given_program
            ELSE p.wall_ps >= 0.8 * b.busy_ps
        END
),

numbered AS (
    SELECT
        l.run_id,
        l.launch_id,
        l.device_id,
        l.program,
        l.start_ps,
        l.wall_ps,
        l.span_count,
        row_number() OVER (PARTITION BY l.device_id ORDER BY l.start_ps, l.launch_id) - 1 AS step
    FROM program_launches AS l
    SEMI JOIN main_program USING (run_id, program, variant)
),

usual AS (
    SELECT
        device_id,
        count(*) AS executions,
        median(wall_ps) AS wall_ps,
        -quantile_disc(-span_count, 0.5) AS span_count
    FROM numbered
    GROUP BY device_id
),

warmed_up AS (
    SELECT n.device_id, min(n.step) AS step
    FROM numbered AS n
    INNER JOIN usual AS u USING (device_id)
    WHERE n.wall_ps <= 1.25 * u.wall_ps OR u.executions < 3
    GROUP BY n.device_id
),

compiled AS (
    SELECT DISTINCT
        d.device_id, regexp_replace('jit' || c.function_name, '[\W_]', '', 'g') AS program
    FROM compilations AS c
    INNER JOIN devices AS d USING (host_id)
)

SELECT
    n.* EXCLUDE (span_count),
    CASE
        WHEN n.step IN (0, u.executions - 1) AND n.span_count < u.span_count THEN 'cut'
        WHEN n.step = 0 AND u.executions > 2 AND c.program IS NOT NULL THEN 'compile'
        WHEN n.step < w.step THEN 'warmup'
        ELSE 'steady'
    END AS status
FROM numbered AS n
INNER JOIN usual AS u USING (device_id)
INNER JOIN warmed_up AS w USING (device_id)
LEFT JOIN compiled AS c
    ON n.device_id = c.device_id AND c.program = regexp_replace(n.program, '[\W_]', '', 'g');

-- Filled from the annotations, if there are any.
CREATE TABLE launch_steps (launch_id BIGINT, device_id INTEGER, position BIGINT);

CREATE TABLE device_steps (
    run_id VARCHAR,
    device_id INTEGER,
    position BIGINT,
    step BIGINT,
    name VARCHAR,
    status VARCHAR,
    start_ps BIGINT,
    duration_ps BIGINT,
    busy_ps BIGINT,
    between_ps BIGINT
);
