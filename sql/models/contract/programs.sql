-- One row per run and program that was launched.
CREATE TABLE contract.programs (
    run_id VARCHAR,
    program VARCHAR,
    program_id UBIGINT,
    alias VARCHAR,  -- another name that a user may call it by
    input_shapes VARCHAR  -- empty if it has no inputs, and NULL if they are not known
);
