-- One row per device op that runs before the loop proper, as in autotuning or a marked warm-up. The
-- search for steps ignores these.
CREATE TABLE contract.setup_ops (op_id INTEGER);
