-- One row per call of a function of the user's.
--
-- reads: torch.kinds, torch.ranges
-- when: FROM torch.kinds WHERE role = 'python' AND user_source IS NOT NULL
CREATE TABLE torch.frames AS
FROM torch.ranges
WHERE layer = 'source';
