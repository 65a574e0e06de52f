-- One row per device op that only prepares a loop, such as a compiler's trial of a kernel. No step
-- is looked for among these.
CREATE TABLE contract.setup_ops (op_id INTEGER);
