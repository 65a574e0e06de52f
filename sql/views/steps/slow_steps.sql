-- One row per run and step that takes much longer than the others. The step time includes it,
-- unless it is a stall.
--
-- extra_us: How much longer it takes than the mean of the other steps, in µs.
-- part: The part of step_breakdown that holds most of that time, or busy if several classes do.
-- name: The op, or the name of the idle time, that holds most of it.
-- is_as_next_begins: Whether the host is already in the next step's annotation for most of it.
--
-- reads: _slow_steps
CREATE VIEW slow_steps AS
SELECT run_id, step, extra_ps / 1e6 AS extra_us, part, name, is_as_next_begins FROM _slow_steps;
