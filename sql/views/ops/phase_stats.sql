-- One row per run and phase of training, over its device ops. Idle time is in no phase.
--
-- phase: forward, backward, recompute (forward work done again for the backward pass), optimizer or
--   other. Work that the capture ties to no operator is other.
-- wall_time_us: Wall time over the whole capture, added over devices, in µs.
-- wall_time_per_step_us: Wall time per steady step and device, in µs.
-- wall_pct: Share of the run's busy time, 0-100.
-- step_pct: Share of the busy time of a steady step, 0-100.
--
-- reads: _phase_stats
CREATE VIEW phase_stats AS
SELECT * FROM _phase_stats('capture', NULL, NULL);
