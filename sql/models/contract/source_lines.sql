-- One row per moment at which a thread comes to another line of the user's code, or leaves them.
CREATE TABLE contract.source_lines (line_id INTEGER, at_ps BIGINT, user_source VARCHAR);
