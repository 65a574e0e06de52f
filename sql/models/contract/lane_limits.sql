-- One row per lane that was in use before its first op or after its last.
CREATE TABLE contract.lane_limits (lane_id INTEGER, start_ps BIGINT, end_ps BIGINT);
