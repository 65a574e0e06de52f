-- One row per piece of work that one dispatch started on one device: a program's execution, or a
-- kernel or copy outside any program.
CREATE TABLE contract.launches (
    launch_id BIGINT,
    device_id INTEGER,  -- the device's lane
    program VARCHAR,
    program_id UBIGINT,
    clock_offset_ps BIGINT DEFAULT 0  -- added to its spans' times, it gives the host's
);
