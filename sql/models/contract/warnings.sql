-- One row per run and fault of its capture. One with the code no_device_ops says why, and replaces
-- the shared warnings about an empty capture.
CREATE TABLE contract.warnings (run_id VARCHAR, code VARCHAR, message VARCHAR);
