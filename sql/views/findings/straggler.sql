-- The others wait for one process or device.
--
-- reads: stragglers
CREATE VIEW _finding_straggler AS
SELECT
    run_id,
    late_us AS time_us,
    5 AS least_pct,
    host,
    device,
    rank AS late_rank,
    CASE WHEN cause = 'compute' THEN cause ELSE idle_cause END AS cause,
    host_op AS name
FROM stragglers;
