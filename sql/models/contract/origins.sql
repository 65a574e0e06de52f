-- One row per launch for which it is known where and when the host issued it. A row that
-- `is_nominal` is no real call: it only says which step the launch belongs to.
CREATE TABLE contract.origins (
    launch_id BIGINT, line_id INTEGER, at_ps BIGINT, is_nominal BOOLEAN DEFAULT FALSE
);
