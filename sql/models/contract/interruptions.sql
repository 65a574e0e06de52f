-- One row per stretch in which a driver or a profiler holds a host up, on whichever thread.
CREATE TABLE contract.interruptions (
    host_id INTEGER,
    start_ps BIGINT,
    end_ps BIGINT,
    cause VARCHAR,  -- compile or profiler
    name VARCHAR
);
