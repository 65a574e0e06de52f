-- One row per run, side and framework op, with an IDLE row for each side.
--
-- rank: Position by self time, longest first. Host ops follow device ops.
-- occurrences: How often the op's most frequent instruction ran, added over devices and hosts.
--   On a GPU each kernel counts.
-- category: The HLO category of the op's longest instruction. Without HLO, the op's type.
CREATE VIEW framework_op_stats AS
SELECT * EXCLUDE (with_idle) FROM _framework_op_rankings WHERE with_idle;
