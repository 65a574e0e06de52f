-- One row per span that runs inside another. A dialect gives those that are on no track, and the
-- models in ../nesting add the rest.
CREATE TABLE contract.children (parent_id BIGINT, lane_id INTEGER, start_ps BIGINT, end_ps BIGINT);
