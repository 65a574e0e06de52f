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

-- Of a dot's first operand.
ALTER TABLE _hlo_instructions ADD COLUMN contracting_dimensions BIGINT[];
ALTER TABLE _hlo_instructions ADD COLUMN ragged_dimensions BIGINT[];
-- For each dimension: size, stride, low padding, window dilation and base dilation.
ALTER TABLE _hlo_instructions ADD COLUMN window_dimensions BIGINT[][];
-- A convolution's spatial dimensions. The output's have its batch dimension in front.
ALTER TABLE _hlo_instructions ADD COLUMN input_dimensions BIGINT[];
ALTER TABLE _hlo_instructions ADD COLUMN output_dimensions BIGINT[];
-- The devices in a collective's group, or a convolution's feature groups times its batch groups.
ALTER TABLE _hlo_instructions ADD COLUMN group_size INTEGER;
-- A kernel's own estimate.
ALTER TABLE _hlo_instructions ADD COLUMN stated_flops DOUBLE;
ALTER TABLE _hlo_instructions ADD COLUMN stated_bytes_accessed DOUBLE;

-- The allocations of a module's buffer assignment. Memory space 0 is the device's main memory.
CREATE TABLE _hlo_buffers (run_id VARCHAR, module_id INTEGER, size BIGINT, memory_space BIGINT);

ALTER TABLE _ops ADD COLUMN op_class VARCHAR;
ALTER TABLE _ops ADD COLUMN operand_shapes VARCHAR;
-- Of its main member: the type that it computes in, the shapes that it works on, and their sizes
-- in a form that transposing and reshaping leave alone.
ALTER TABLE _ops ADD COLUMN dtype VARCHAR;
ALTER TABLE _ops ADD COLUMN dtype_bits INTEGER;
ALTER TABLE _ops ADD COLUMN work_shape VARCHAR;
ALTER TABLE _ops ADD COLUMN size_key VARCHAR;
-- Per execution on one device.
ALTER TABLE _ops ADD COLUMN work_flops DOUBLE;
ALTER TABLE _ops ADD COLUMN work_bytes DOUBLE;
ALTER TABLE _ops ADD COLUMN memory_bytes DOUBLE;  -- those not in the chip's own memory
ALTER TABLE _ops ADD COLUMN payload_bytes DOUBLE;  -- what a collective or a transfer moves
ALTER TABLE _ops ADD COLUMN group_size INTEGER;
ALTER TABLE _ops ADD COLUMN direction VARCHAR;  -- of a transfer
ALTER TABLE _ops ADD COLUMN async_part VARCHAR;  -- start or done, if it works outside its own span
ALTER TABLE _ops ADD COLUMN why_unknown VARCHAR;
-- Fewer than the occurrences, where an execution launches several kernels.
ALTER TABLE _ops ADD COLUMN executions BIGINT;
-- Executions per whole step, per whole execution of the main program, and of its own program.
ALTER TABLE _ops ADD COLUMN step_calls DOUBLE;
ALTER TABLE _ops ADD COLUMN execution_calls DOUBLE;
ALTER TABLE _ops ADD COLUMN program_calls DOUBLE;
-- Of a collective, per execution: the time before and after the last device has arrived.
ALTER TABLE _ops ADD COLUMN wait_ps DOUBLE;
ALTER TABLE _ops ADD COLUMN transfer_ps DOUBLE;
ALTER TABLE _ops ADD COLUMN collective_devices INTEGER;

-- One row per device and cause of its idle time. The step_ and execution_ columns add up, over
-- devices, to the mean of the steady periods.
CREATE TABLE _idle (
    run_id VARCHAR,
    device_id INTEGER,
    cause VARCHAR,
    name VARCHAR,
    idle_ps BIGINT,
    step_ps DOUBLE,
    execution_ps DOUBLE
);

-- One row per host and memory or, with a program, per host and program.
CREATE TABLE _memories (
    run_id VARCHAR,
    host VARCHAR,
    memory VARCHAR,
    program VARCHAR,
    program_id UBIGINT,
    is_device BOOLEAN,
    peak_bytes BIGINT,
    capacity_bytes BIGINT
);

-- Whether it is a fault that the function was compiled again.
ALTER TABLE _compilations ADD COLUMN is_avoidable BOOLEAN;

ALTER TABLE _summaries ADD COLUMN flops DOUBLE;
ALTER TABLE _summaries ADD COLUMN flops_per_step DOUBLE;
ALTER TABLE _summaries ADD COLUMN flops_coverage DOUBLE;  -- the share of the time with known FLOPs
ALTER TABLE _summaries ADD COLUMN peak_memory_bytes BIGINT;
ALTER TABLE _summaries ADD COLUMN memory_source VARCHAR;
-- One device's peaks as the capture states them.
ALTER TABLE _summaries ADD COLUMN peak_tflops DOUBLE;
ALTER TABLE _summaries ADD COLUMN peak_bandwidth_gbs DOUBLE;

-- The peaks that users gave. Each run of the kind has a copy, which goes with it to lakes and
-- exports.
CREATE TABLE _given_peaks (device_kind VARCHAR, tflops DOUBLE, bandwidth_gbs DOUBLE);
ALTER TABLE _runs ADD COLUMN given_tflops DOUBLE;
ALTER TABLE _runs ADD COLUMN given_bandwidth_gbs DOUBLE;

-- Whether it is one of several ways in which its framework op is called, so that their occurrences
-- add up. Otherwise those are the parts of each call.
ALTER TABLE _ops ADD COLUMN is_variant BOOLEAN;

-- One row per class of the ops in a compute plan, with their estimated share of the cost, 0-1.
CREATE TABLE _planned_classes (run_id VARCHAR, op_class VARCHAR, share DOUBLE, flops DOUBLE);
