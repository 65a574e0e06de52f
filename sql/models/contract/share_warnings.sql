-- One row per op and reason to doubt its figures. It becomes a warning once such ops take least_pct
-- of the device time, and the message goes on from "N% of device time".
CREATE TABLE contract.share_warnings (
    op_id INTEGER, code VARCHAR, least_pct DOUBLE, message VARCHAR
);
