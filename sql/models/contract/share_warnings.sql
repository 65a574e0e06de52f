-- One row per op and reason why its figures may be wrong. The run gets a warning once such ops take
-- least_pct of the device time. `message` continues the words "N% of device time".
CREATE TABLE contract.share_warnings (
    op_id INTEGER, code VARCHAR, least_pct DOUBLE, message VARCHAR
);
