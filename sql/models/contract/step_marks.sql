-- One row per annotation on a host that may be a step.
CREATE TABLE contract.step_marks (
    run_id VARCHAR,
    host_id INTEGER,
    event_id INTEGER,
    line_id INTEGER,
    name VARCHAR,
    step_num BIGINT,  -- the number that the user gave it, if any
    start_ps BIGINT,
    end_ps BIGINT
);
