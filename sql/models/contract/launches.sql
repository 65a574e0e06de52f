-- One row per piece of work that one dispatch started on one device: a program's execution, or a
-- kernel or copy outside any program.
CREATE TABLE contract.launches (
    launch_id BIGINT,
    device_id INTEGER,  -- the device's lane
    program VARCHAR,
    program_id UBIGINT
);
