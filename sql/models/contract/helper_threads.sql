-- One row per thread that takes turns with another, which waits for it, as for a backward pass.
CREATE TABLE contract.helper_threads (line_id INTEGER, main_line_id INTEGER);
