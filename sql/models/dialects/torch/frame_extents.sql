-- One row per thread in torch.frames, from its first frame to just after its last.
--
-- reads: torch.frames
CREATE VIEW torch.frame_extents AS
SELECT thread_id, min(start_ps) AS from_ps, max(end_ps) + 1 AS to_ps
FROM torch.frames
GROUP BY thread_id;
