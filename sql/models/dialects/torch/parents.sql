-- One row per row of torch.nested_ranges, with the range that it began inside of.
--
-- reads: torch.nested_ranges
-- sweep: parents(torch.nested_ranges)
CREATE TABLE torch.parents (
    event_id INTEGER, kind_id INTEGER, start_ps BIGINT, parent_id INTEGER, parent_kind INTEGER
);

INSERT INTO torch.parents
SELECT id, kind, start_ps, nullif(parent_id, -1), nullif(parent_kind, -1) FROM swept;
