-- One row per XLA:CPU thunk, from its start to its end.
--
-- reads: cpu.early_ends, cpu.marked_thunks
CREATE VIEW cpu.thunks AS
SELECT
    t.* EXCLUDE (line_id, returned_ps, marker_ps, marker_line_id, end_ps),
    coalesce(early.end_ps, t.end_ps) AS end_ps
FROM cpu.marked_thunks AS t
LEFT JOIN cpu.early_ends AS early USING (event_id);
