-- One row per host op that a kind of event stands for. Each framework adds its own.
CREATE TABLE xplane.host_labels (
    kind_id INTEGER,
    op_index INTEGER,  -- 0, or 1 for a second op of the same event
    op_string VARCHAR,
    given_type VARCHAR,  -- without one, op_string is split into name and type
    activity VARCHAR,  -- as in contract.ops
    must_parse BOOLEAN  -- whether to drop it if op_string cannot be split
);
