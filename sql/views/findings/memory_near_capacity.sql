-- A device's memory is nine tenths full. This finding has no time.
--
-- reads: memory_stats
CREATE VIEW _finding_memory_near_capacity AS
SELECT run_id, host, memory AS name, peak_pct AS reached_pct
FROM memory_stats
WHERE is_device AND peak_pct >= 90
QUALIFY row_number() OVER (PARTITION BY run_id ORDER BY peak_pct DESC, host ASC, memory ASC) = 1;
