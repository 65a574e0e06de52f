-- One row per moment at which a thread's innermost function of the user's changes.
--
-- reads: torch.frame_extents, torch.frames, torch.kinds
-- sweep: stretches(torch.frames, torch.frame_extents)
INSERT INTO contract.source_lines BY NAME
SELECT s.thread_id AS line_id, s.start_ps AS at_ps, k.user_source
FROM swept AS s
LEFT JOIN torch.kinds AS k ON s.source_kind = k.kind_id;
