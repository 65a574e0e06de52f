-- One row per lane on which a span starts inside a container and outlasts it.
--
-- reads: nesting.candidates
-- when: FROM nesting.candidates
CREATE TABLE nesting.straddling_lanes (lane_id INTEGER);

INSERT INTO nesting.straddling_lanes BY NAME
SELECT DISTINCT lane_id FROM nesting.candidates WHERE NOT is_inside;
