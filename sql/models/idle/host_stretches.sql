-- One row per row of idle.lookup_times and stretch in it during which the thread's innermost spans
-- stay the same. Each `_kind` column is a kind of idle.activities, or -1.
--
-- reads: idle.host_spans, idle.lookup_times
-- sweep: stretches(idle.host_spans, idle.lookup_times)
CREATE TABLE idle.host_stretches (
    gap_id INTEGER,
    ended_gap_id INTEGER,
    wait_id INTEGER,
    begin_ps BIGINT,
    end_ps BIGINT,
    range_kind INTEGER,
    range_start_ps BIGINT,
    range_end_ps BIGINT,
    operator_kind INTEGER,
    operator_end_ps BIGINT,
    call_kind INTEGER,
    call_end_ps BIGINT,
    interruption_kind INTEGER,
    source_kind INTEGER
);

INSERT INTO idle.host_stretches
SELECT
    gap_id,
    ended_gap_id,
    wait_id,
    start_ps,
    end_ps,
    range_kind,
    if(range_kind = -1, NULL, range_start_ps),
    if(range_kind = -1, NULL, range_end_ps),
    operator_kind,
    if(operator_kind = -1, NULL, operator_end_ps),
    call_kind,
    if(call_kind = -1, NULL, call_end_ps),
    interruption_kind,
    source_kind
FROM swept;
