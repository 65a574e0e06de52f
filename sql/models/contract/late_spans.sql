-- One row per gap inside a launch in which the host had not yet issued the span that ends it.
CREATE TABLE contract.late_spans (launch_id BIGINT, start_ps BIGINT, end_ps BIGINT);
