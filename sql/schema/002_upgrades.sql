-- Format version 2. A format only adds tables and columns, and fills in nothing.

-- NULL stands for 1.
ALTER TABLE _runs ADD COLUMN reader_version INTEGER;

-- Removed runs, by which a lake knows that one ingested again still comes from this warehouse.
CREATE TABLE _removed (run_id VARCHAR, ingested_at TIMESTAMP);
