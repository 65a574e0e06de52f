-- One row per compilation during the capture.
CREATE TABLE contract.compilations (
    host_id INTEGER,
    function_name VARCHAR,  -- the function whose call caused it
    program VARCHAR,  -- the program that it made, which is matched on letters and digits alone
    start_ps BIGINT,
    duration_ps BIGINT,
    is_recompile BOOLEAN,
    is_routine BOOLEAN  -- whether the framework normally compiles it again, so it is no fault
);
