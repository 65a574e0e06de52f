-- One row per device and step, for runs that have a steady step and no inconsistent one.
--
-- reads: breakdown.cycles, breakdown.exclusions
CREATE TABLE breakdown.steps (
    run_id VARCHAR,
    device_id INTEGER,
    step_id BIGINT,
    step BIGINT,
    name VARCHAR,
    basis VARCHAR,
    status VARCHAR,
    kind BOOLEAN,
    start_ps BIGINT,
    duration_ps BIGINT,
    busy_ps BIGINT,
    stall_ps DOUBLE,
    steps BIGINT  -- the run's steady ones, over all its devices
);

INSERT INTO breakdown.steps BY NAME
SELECT
    run_id, s.device_id, s.step_id, step, s.name, s.basis, c.kind, s.start_ps, s.duration_ps,
    s.busy_ps, c.stall_ps,
    coalesce(s.reason, c.status) AS status,
    sum((coalesce(s.reason, c.status) = 'steady')::INTEGER) OVER in_run AS steps
FROM breakdown.exclusions AS s
LEFT JOIN breakdown.cycles AS c USING (run_id, step)
WINDOW in_run AS (PARTITION BY run_id)
QUALIFY
    bool_or(coalesce(s.reason, c.status) = 'steady' AND s.duration_ps > 0) OVER in_run
    AND NOT bool_or(s.is_inconsistent) OVER in_run;
