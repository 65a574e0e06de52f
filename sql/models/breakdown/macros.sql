-- Helpers for cutting ops at the ends of steps.

CREATE MACRO needs_split(launch_id, end_ps, crosses_step, step_id, until_ps) AS
launch_id IS NULL OR crosses_step AND (step_id IS NULL OR end_ps > until_ps);

-- How much of a stretch has passed at a moment after its start.
CREATE MACRO time_in(at_ps, start_ps, end_ps) AS least(at_ps, end_ps) - start_ps;

-- The wall time that one of `ops` concurrent ops loses to the others. It rounds as timing.sweep
-- does.
CREATE MACRO loss_to_others(time_ps, ops) AS time_ps - (time_ps + ops // 2) // ops;
