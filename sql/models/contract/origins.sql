-- One row per launch for which it is known where and when the host issued it. Only a run with step
-- marks needs these.
CREATE TABLE contract.origins (launch_id BIGINT, line_id INTEGER, at_ps BIGINT);
