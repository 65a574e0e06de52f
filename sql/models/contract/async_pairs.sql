-- One row per asynchronous collective: the op that starts it, and the op that waits for it.
CREATE TABLE contract.async_pairs (start_op_id INTEGER, done_op_id INTEGER);
