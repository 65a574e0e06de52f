-- Format version 3.

-- The digest of the file as it lay. Where there is one, `digest` is that of the unpacked content.
ALTER TABLE _files ADD COLUMN packed_digest VARCHAR;

-- The digests of a removed run's files, so that a routine ingest does not bring it back.
ALTER TABLE _removed ADD COLUMN digests VARCHAR[];

-- The views and macros that opledger stored. Any other is a user's.
CREATE TABLE _stored_views (name VARCHAR);

-- One row per device, step and part of it.
CREATE TABLE _step_breakdown (
    run_id VARCHAR, device_id INTEGER, step BIGINT, part VARCHAR, name VARCHAR, time_ps BIGINT
);

-- From here on a run has one row of _step_times, whose period_ps is its median step. Its means are
-- in the columns named step_ on every basis, and _scopes is left to a view.
ALTER TABLE _step_times ADD COLUMN exposed_ps DOUBLE;
-- The one pause that does not recur.
ALTER TABLE _step_times ADD COLUMN stall_ps DOUBLE;
ALTER TABLE _step_times ADD COLUMN stall_step BIGINT;

-- Whether its kernels were launched before the capture began.
ALTER TABLE _ops ADD COLUMN is_earlier BOOLEAN;

-- How often the programs of its name run in a steady step.
ALTER TABLE _programs ADD COLUMN step_executions DOUBLE;

-- Of a dot: highest, or algorithm if it names one. NULL for the default.
ALTER TABLE _hlo_instructions ADD COLUMN precision VARCHAR;
-- What its f32 products ran on: matrix, as in TF32, plain or unknown.
ALTER TABLE _ops ADD COLUMN f32_unit VARCHAR;
-- 2 if its FLOPs and bytes are twice what a TPU states, which is the work of one core.
ALTER TABLE _ops ADD COLUMN cores INTEGER;
-- Of one device.
ALTER TABLE _summaries ADD COLUMN architecture VARCHAR;
ALTER TABLE _summaries ADD COLUMN cores INTEGER;
ALTER TABLE _summaries ADD COLUMN memory_bytes DOUBLE;

-- The user's line at which most of the time passed.
ALTER TABLE _idle ADD COLUMN user_source VARCHAR;

-- forward, backward, recompute, optimizer or other.
ALTER TABLE _ops ADD COLUMN training_phase VARCHAR;
-- For a fusion of ops from several layers, the innermost one that holds them all.
ALTER TABLE _ops ADD COLUMN fused_layer VARCHAR;
-- Of a collective in the steady steps: the share of its time that is waiting, 0-1, and why the last
-- device is late. The cause is compute, or one of idle time with its name.
ALTER TABLE _ops ADD COLUMN wait_share DOUBLE;
ALTER TABLE _ops ADD COLUMN wait_cause VARCHAR;
ALTER TABLE _ops ADD COLUMN wait_name VARCHAR;

-- One row per device that is last to reach collectives, and reason. wait_ps is what that costs the
-- mean device, per step if the run has steps.
CREATE TABLE _late_arrivals (
    run_id VARCHAR, device_id INTEGER, cause VARCHAR, name VARCHAR, rounds BIGINT, wait_ps DOUBLE
);

-- One row per step that takes much longer than the others, with where the extra time is.
CREATE TABLE _slow_steps (
    run_id VARCHAR,
    step BIGINT,
    extra_ps DOUBLE,
    part VARCHAR,
    name VARCHAR,
    is_as_next_begins BOOLEAN
);

-- Its instructions' FLOPs and bytes, which tell it from a program with the same name and inputs.
ALTER TABLE _programs ADD COLUMN work_key VARCHAR;

-- The cause of idle time that makes it start late.
ALTER TABLE _stragglers ADD COLUMN idle_cause VARCHAR;

-- What the op is to a timeline, as contract.ops describes it.
ALTER TABLE _ops ADD COLUMN activity VARCHAR;
-- Added to the device's times, it gives its host's. It is the median over its launches.
ALTER TABLE _devices ADD COLUMN clock_offset_ps BIGINT;

-- A timeline's three tables. Their times are in nanoseconds, which pack into fewer bits.

-- One row per host thread that devices wait for.
CREATE TABLE _threads (run_id VARCHAR, lane_id INTEGER, host VARCHAR, name VARCHAR);

-- One row per occurrence of an op on a device or such a thread. A device's lane_id is its id.
CREATE TABLE _spans (
    run_key BIGINT,
    lane_id INTEGER,
    op_id INTEGER,
    start_ns BIGINT,
    duration_ns BIGINT,
    children_ns BIGINT  -- on a device, the time of the ops inside it
);

-- One row per gap between a device's ops and cause of it. A NULL cause is a lost record.
CREATE TABLE _gaps (
    run_key BIGINT,
    device_id INTEGER,
    start_ns BIGINT,
    duration_ns BIGINT,
    cause VARCHAR,
    name VARCHAR
);
