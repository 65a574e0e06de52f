-- One row per time range at which a thread's activity is looked up: a gap, the call that ends a
-- gap, or the start of a wait. Each refers to a row of idle.gaps or contract.waits.
--
-- reads: contract.waits, idle.gaps, idle.threads
CREATE VIEW idle.lookup_times AS
SELECT thread_id, from_ps, to_ps, rowid::INTEGER AS gap_id, -1 AS ended_gap_id, -1 AS wait_id
FROM idle.gaps
UNION ALL
SELECT thread_id, issued_ps, issued_ps + 1, -1, rowid::INTEGER, -1 FROM idle.gaps
UNION ALL
SELECT t.thread_id, w.start_ps, w.start_ps + 1, -1, -1, w.rowid::INTEGER
FROM contract.waits AS w
INNER JOIN idle.threads AS t USING (line_id)
SEMI JOIN idle.gaps USING (thread_id);
