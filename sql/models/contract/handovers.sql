-- One row per stretch in which a host thread did work that was queued earlier, usually by another
-- thread.
CREATE TABLE contract.handovers (
    line_id INTEGER,
    channel INTEGER,  -- handovers of one thread and channel do not overlap
    start_ps BIGINT,
    end_ps BIGINT,
    from_line_id INTEGER,
    from_ps BIGINT
);
