-- One row per span and container that it is inside of, or overlaps.
--
-- reads: nesting.nested_spans
-- sweep: containers(nesting.nested_spans)
CREATE TABLE nesting.candidates (
    parent_id BIGINT, lane_id INTEGER, start_ps BIGINT, end_ps BIGINT, is_inside BOOLEAN
);

INSERT INTO nesting.candidates BY NAME FROM swept;
