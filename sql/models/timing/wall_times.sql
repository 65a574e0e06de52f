-- One row per span of a launch, and per deduction from one. They add up to wall and self time by
-- launch, by op or by both.
--
-- reads: contract.spans, timing.deductions
CREATE VIEW timing.wall_times AS
SELECT
    launch_id, op_id, end_ps - start_ps AS wall_ps, end_ps - start_ps AS self_ps, start_ps, end_ps,
    occurrences > 0 AS counts
FROM contract.spans
WHERE launch_id IS NOT NULL
UNION ALL
SELECT launch_id, op_id, -wall_ps, -self_ps, NULL, NULL, FALSE
FROM timing.deductions
WHERE launch_id IS NOT NULL;
