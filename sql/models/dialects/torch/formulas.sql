-- One row per kind of operator that has a formula, with the work of one call. The models in the
-- folder of this name fill it, and docs/profilers.md has the formulas.
CREATE TABLE torch.formulas (
    kind_id INTEGER,
    shape VARCHAR,  -- of its result
    dtype VARCHAR,  -- that it computes in, if not that of lhs
    lhs VARCHAR,  -- and rhs: the two that are multiplied
    rhs VARCHAR,
    flops DOUBLE,
    bytes DOUBLE,
    why_unknown VARCHAR
);
