-- One row per span that runs inside another on its track.
--
-- reads: nesting.candidates
-- when: FROM nesting.candidates
INSERT INTO contract.children BY NAME
SELECT parent_id, lane_id, start_ps, end_ps FROM nesting.candidates WHERE is_inside;
