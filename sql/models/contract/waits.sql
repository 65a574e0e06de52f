-- One row per call that does not return until a device has done what it was asked to.
CREATE TABLE contract.waits (line_id INTEGER, start_ps BIGINT, end_ps BIGINT);
