-- Format version 1. Never edit a released file here: add the next number.
-- Times are integer picoseconds. Ids are local to a run.

CREATE TABLE _format (format_version INTEGER, views_version INTEGER, views_digest VARCHAR);

CREATE TABLE _runs (
    run_id VARCHAR,
    run_key BIGINT,  -- run_id as a number, for the tables that grow with the events
    name VARCHAR,
    model VARCHAR,
    source VARCHAR,
    given_device_kind VARCHAR,
    given_program VARCHAR,
    started_at TIMESTAMP,
    ingested_at TIMESTAMP,
    labels MAP (VARCHAR, VARCHAR),
    model_version INTEGER,
    is_pruned BOOLEAN
);

-- Raw tables: what readers and live collectors write.

-- A file that is not read is a lesser copy of one that is, such as the JSON beside an xplane.
CREATE TABLE _files (
    run_id VARCHAR, name VARCHAR, format VARCHAR, digest VARCHAR, size BIGINT, is_read BOOLEAN
);

-- A host's event times count from its epoch_ns.
CREATE TABLE _hosts (run_id VARCHAR, host_id INTEGER, name VARCHAR, epoch_ns BIGINT);

CREATE TABLE _properties (run_id VARCHAR, key VARCHAR, value VARCHAR);

CREATE TABLE _reader_warnings (run_id VARCHAR, code VARCHAR, message VARCHAR);

CREATE TABLE _planes (
    run_id VARCHAR, plane_id INTEGER, host_id INTEGER, name VARCHAR, stats MAP (VARCHAR, VARCHAR)
);

CREATE TABLE _lines (
    run_id VARCHAR, line_id INTEGER, plane_id INTEGER, name VARCHAR, native_id BIGINT
);

CREATE TABLE _event_names (
    run_id VARCHAR,
    name_id INTEGER,
    plane_id INTEGER,
    name VARCHAR,
    display_name VARCHAR,
    stats MAP (VARCHAR, VARCHAR)
);

-- A name together with the stats that repeat from event to event, stored once.
CREATE TABLE _event_kinds (
    run_id VARCHAR, kind_id INTEGER, name_id INTEGER, stats MAP (VARCHAR, VARCHAR)
);

-- The six columns after occurrences are the varying stats that the models join on.
CREATE TABLE _events (
    run_key BIGINT,
    event_id INTEGER,
    line_id INTEGER,
    kind_id INTEGER,
    start_ps BIGINT,
    duration_ps BIGINT,
    occurrences BIGINT,
    execution_id BIGINT,
    correlation_id BIGINT,
    producer_id BIGINT,
    consumer_id BIGINT,
    device_start_ps BIGINT,
    device_duration_ps BIGINT
);

-- Events with none of those seven values, which is most, may be stored here instead: a column of
-- NULLs takes as long to write as any other.
CREATE TABLE _plain_events (
    run_key BIGINT,
    event_id INTEGER,
    line_id INTEGER,
    kind_id INTEGER,
    start_ps BIGINT,
    duration_ps BIGINT
);

CREATE TABLE _stat_names (run_id VARCHAR, stat_id INTEGER, name VARCHAR, is_unsigned BOOLEAN);

-- Every other numeric stat of an event.
CREATE TABLE _event_stats (
    run_key BIGINT, event_id INTEGER, stat_id INTEGER, int_value BIGINT, real_value DOUBLE
);

-- Hosts that ran the same HLO share a module_id.
CREATE TABLE _hlo_programs (
    run_id VARCHAR, host_id INTEGER, program_id UBIGINT, name VARCHAR, module_id INTEGER
);

CREATE TABLE _hlo_instructions (
    run_id VARCHAR,
    module_id INTEGER,
    computation_id BIGINT,
    instruction_id BIGINT,
    name VARCHAR,
    opcode VARCHAR,
    shape VARCHAR,
    op_name VARCHAR,
    op_type VARCHAR,
    source VARCHAR,
    detail VARCHAR,  -- the fusion kind, custom call target or convolution dilation
    is_entry BOOLEAN,
    operand_ids BIGINT[],
    called_computation_ids BIGINT[]
);

-- Op times that come without a timeline: another tool's report, or an op-by-op run.
CREATE TABLE _reported_ops (
    run_id VARCHAR,
    side VARCHAR,
    device VARCHAR,
    op_name VARCHAR,
    op_type VARCHAR,
    shape VARCHAR,
    source VARCHAR,
    occurrences BIGINT,
    total_ps BIGINT,
    self_ps BIGINT
);

CREATE TABLE _metric_samples (
    run_id VARCHAR, op_name VARCHAR, metric VARCHAR, kind VARCHAR, value DOUBLE, text VARCHAR
);

CREATE TABLE _timing_samples (run_id VARCHAR, phase VARCHAR, sample INTEGER, duration_ps BIGINT);

CREATE TABLE _placements (
    run_id VARCHAR,
    position INTEGER,
    op_name VARCHAR,
    op_type VARCHAR,
    preferred VARCHAR,
    support MAP (VARCHAR, VARCHAR),  -- unit: supported, unsupported or unknown
    reasons MAP (VARCHAR, VARCHAR),
    cost DOUBLE,
    flops DOUBLE,
    bytes_accessed DOUBLE,
    source VARCHAR
);

-- The row at position -1 is the overall result.
CREATE TABLE _optimizations (
    run_id VARCHAR,
    position INTEGER,
    name VARCHAR,
    status VARCHAR,
    speedup DOUBLE,
    pre_run_ms DOUBLE,
    post_run_ms DOUBLE,
    reason VARCHAR
);

-- Model tables: what the per-run SQL derives from the raw tables. `rebuild` replaces them.

-- One row per HLO instruction, kernel of a TensorFlow op, or host op; and each side's IDLE.
-- The step_ and execution_ columns are means over the steady steps and executions.
CREATE TABLE _ops (
    run_id VARCHAR,
    op_id INTEGER,
    side VARCHAR,
    kind VARCHAR,
    op_name VARCHAR,
    op_type VARCHAR,
    op_key VARCHAR,  -- op_name without what changes from one compilation to the next
    scope VARCHAR,
    phase VARCHAR,
    category VARCHAR,
    program_id UBIGINT,
    program VARCHAR,
    hlo_op VARCHAR,
    opcode VARCHAR,
    shape VARCHAR,
    source VARCHAR,
    fusion_members VARCHAR[],
    member_keys VARCHAR[],  -- the op_key of each framework op fused into this one
    is_recovered BOOLEAN,
    occurrences BIGINT,
    total_ps BIGINT,
    self_ps BIGINT,
    wall_ps BIGINT,
    min_ps BIGINT,
    max_ps BIGINT,
    stddev_ps BIGINT,
    flops DOUBLE,
    model_flops DOUBLE,
    bytes_accessed DOUBLE,
    step_wall_ps DOUBLE,
    execution_wall_ps DOUBLE
);

CREATE TABLE _scopes (
    run_id VARCHAR,
    side VARCHAR,
    scope VARCHAR,
    parent_scope VARCHAR,
    depth INTEGER,
    is_idle BOOLEAN,
    occurrences BIGINT,
    self_ps BIGINT,
    wall_ps BIGINT,
    subtree_self_ps BIGINT,
    subtree_wall_ps BIGINT,
    forward_ps BIGINT,
    backward_ps BIGINT,
    remat_ps BIGINT
);

CREATE TABLE _kernels (
    run_id VARCHAR,
    kernel_name VARCHAR,
    op_name VARCHAR,
    grid VARCHAR,
    block VARCHAR,
    registers BIGINT,
    static_shared_bytes BIGINT,
    dynamic_shared_bytes BIGINT,
    occupancy_pct DOUBLE,
    occurrences BIGINT,
    total_ps BIGINT,
    min_ps BIGINT,
    max_ps BIGINT
);

CREATE TABLE _devices (
    run_id VARCHAR,
    device_id INTEGER,
    host VARCHAR,
    device VARCHAR,
    span_ps BIGINT,
    busy_ps BIGINT,
    compute_ps BIGINT,
    exposed_communication_ps BIGINT,
    hidden_communication_ps BIGINT,
    copy_ps BIGINT
);

CREATE TABLE _programs (
    run_id VARCHAR,
    program VARCHAR,
    program_id UBIGINT,
    executions BIGINT,
    device_count INTEGER,
    wall_ps BIGINT
);

CREATE TABLE _steps (
    run_id VARCHAR,
    device_id INTEGER,
    step BIGINT,
    name VARCHAR,
    status VARCHAR,
    start_ps BIGINT,
    duration_ps BIGINT,
    busy_ps BIGINT
);

CREATE TABLE _step_ops (run_key BIGINT, step BIGINT, op_id INTEGER, wall_ps BIGINT);

CREATE TABLE _compilations (
    run_id VARCHAR,
    host VARCHAR,
    function_name VARCHAR,
    start_ps BIGINT,
    duration_ps BIGINT,
    step BIGINT,
    is_recompile BOOLEAN
);

-- One row per basis that the run can be compared on. error_ps is the mean's standard error.
CREATE TABLE _step_times (
    run_id VARCHAR,
    basis VARCHAR,
    name VARCHAR,
    steps BIGINT,
    mean_ps DOUBLE,
    stddev_ps DOUBLE,
    error_ps DOUBLE,
    idle_ps DOUBLE,
    between_ps DOUBLE,  -- other device work inside a step's period
    outside_ps BIGINT  -- all device work that belongs to no step
);

CREATE TABLE _summaries (
    run_id VARCHAR,
    platform VARCHAR,
    device_kind VARCHAR,
    device_count INTEGER,
    host_count INTEGER,
    event_count BIGINT,
    busy_ps BIGINT,
    step_basis VARCHAR,
    input_shapes VARCHAR
);

CREATE TABLE _model_warnings (run_id VARCHAR, code VARCHAR, message VARCHAR);
