-- One row per launch for which it is known where and when the host issued it. A launch may have a
-- nominal origin too, which only puts it in a step.
CREATE TABLE contract.origins (
    launch_id BIGINT, line_id INTEGER, at_ps BIGINT, is_nominal BOOLEAN DEFAULT FALSE
);
