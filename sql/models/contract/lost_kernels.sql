-- One row per call that launched a kernel of which the capture has no record.
CREATE TABLE contract.lost_kernels (host_id INTEGER, issued_ps BIGINT);
