-- One row per timed occurrence of an op.
CREATE TABLE contract.spans (
    span_id BIGINT,
    lane_id INTEGER,
    op_id INTEGER,
    launch_id BIGINT,  -- NULL on a host thread, and outside any launch
    start_ps BIGINT,
    end_ps BIGINT,
    occurrences INTEGER,  -- more than 1 if it stands for several, and 0 if it continues one
    -- Spans on one track nest by time, taken in order of order_ps. Without a track, these are NULL.
    track_id BIGINT,
    order_ps BIGINT,
    can_contain BOOLEAN,
    stream_id INTEGER,  -- a device's queue that runs its work in the order in which it is asked for
    issued_ps BIGINT  -- when the call that launched it began
);
