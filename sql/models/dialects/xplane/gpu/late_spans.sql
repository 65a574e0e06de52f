-- One row per gap inside an execution in which the GPU waited for the host to launch a kernel.
--
-- reads: gpu.launched
INSERT INTO contract.late_spans BY NAME
SELECT launch_id, since_ps AS start_ps, until_ps AS end_ps
FROM (
    SELECT
        launch_id,
        origin_ps,
        start_ps AS until_ps,
        max(start_ps + duration_ps) OVER (
            PARTITION BY device_id ORDER BY start_ps
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS since_ps
    FROM gpu.launched
)
WHERE since_ps < until_ps AND since_ps < origin_ps;
