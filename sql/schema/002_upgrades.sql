-- Format version 2. A format only adds tables and columns, and fills in nothing.

-- NULL stands for 1.
ALTER TABLE _runs ADD COLUMN reader_version INTEGER;

-- Removed runs, by which a lake knows that one ingested again still comes from this warehouse.
CREATE TABLE _removed (run_id VARCHAR, ingested_at TIMESTAMP);

-- The process's number in its job, where the names of its files say.
ALTER TABLE _hosts ADD COLUMN rank INTEGER;

-- The place in its computation's schedule or, without one, in the file.
ALTER TABLE _hlo_instructions ADD COLUMN position INTEGER;
ALTER TABLE _hlo_instructions ADD COLUMN frame_id INTEGER;
ALTER TABLE _hlo_instructions ADD COLUMN is_host_transfer BOOLEAN;

-- The Python frames that made a module's instructions. A frame's parent is its caller.
CREATE TABLE _hlo_frames (
    run_id VARCHAR, module_id INTEGER, frame_id INTEGER, parent_id INTEGER, source VARCHAR
);

-- The name and type to read, where op_name and op_type, which are XProf's, would mislead.
ALTER TABLE _ops ADD COLUMN display_name VARCHAR;
ALTER TABLE _ops ADD COLUMN display_type VARCHAR;
ALTER TABLE _kernels ADD COLUMN display_name VARCHAR;
ALTER TABLE _ops ADD COLUMN user_source VARCHAR;
-- For kernels that could be of several ops, the names of those.
ALTER TABLE _ops ADD COLUMN stands_for VARCHAR[];

ALTER TABLE _devices ADD COLUMN rank INTEGER;
-- Time between its first op and its last of which the profiler lost the record.
ALTER TABLE _devices ADD COLUMN lost_ps BIGINT;
-- How much less time than the others it spends in the collectives that they share.
ALTER TABLE _devices ADD COLUMN late_ps BIGINT;
-- The same, against the devices of other hosts alone.
ALTER TABLE _devices ADD COLUMN behind_hosts_ps BIGINT;

-- A run's straggler among its devices, and among its hosts. Times are per step, if it has steps.
CREATE TABLE _stragglers (
    run_id VARCHAR,
    host VARCHAR,
    device VARCHAR,  -- NULL for a host
    is_culprit BOOLEAN,  -- which of the two to name
    late_ps DOUBLE,
    cause VARCHAR,
    host_op VARCHAR
);

-- The scope and op_key without control flow and helpers, which identify an op across runs.
ALTER TABLE _ops ADD COLUMN layer VARCHAR;
ALTER TABLE _ops ADD COLUMN layer_key VARCHAR;
ALTER TABLE _ops ADD COLUMN collective VARCHAR;
ALTER TABLE _ops ADD COLUMN program_number INTEGER;
-- Means over the steady steps of the run's own basis.
ALTER TABLE _ops ADD COLUMN steady_occurrences DOUBLE;
ALTER TABLE _ops ADD COLUMN steady_total_ps DOUBLE;
ALTER TABLE _ops ADD COLUMN steady_self_ps DOUBLE;

-- Among the run's programs of its name. The compilations of one program share it, and the rest.
ALTER TABLE _programs ADD COLUMN program_number INTEGER;
ALTER TABLE _programs ADD COLUMN input_shapes VARCHAR;
ALTER TABLE _programs ADD COLUMN own_shapes VARCHAR[];  -- those that some namesake lacks
ALTER TABLE _programs ADD COLUMN is_main BOOLEAN;
ALTER TABLE _programs ADD COLUMN median_ps DOUBLE;
ALTER TABLE _programs ADD COLUMN p99_ps DOUBLE;
ALTER TABLE _programs ADD COLUMN spread_ps DOUBLE;  -- a standard deviation, robust to outliers
-- Means without the longest execution, which may be a warm-up.
ALTER TABLE _programs ADD COLUMN mean_ps DOUBLE;
ALTER TABLE _programs ADD COLUMN compile_ps DOUBLE;  -- waiting for a compilation that recurs
ALTER TABLE _programs ADD COLUMN stddev_ps DOUBLE;  -- of the two together

ALTER TABLE _step_times ADD COLUMN busy_stddev_ps DOUBLE;
-- The part of a period in which the device waits for a compilation that recurs.
ALTER TABLE _step_times ADD COLUMN compile_ps DOUBLE;
-- From the start of one execution to the start of the next.
ALTER TABLE _step_times ADD COLUMN periods BIGINT;
ALTER TABLE _step_times ADD COLUMN period_ps DOUBLE;
ALTER TABLE _step_times ADD COLUMN period_spread_ps DOUBLE;
ALTER TABLE _step_times ADD COLUMN mean_period_ps DOUBLE;
ALTER TABLE _step_times ADD COLUMN mean_period_stddev_ps DOUBLE;
