-- One row per gap inside a burst in which the device waited for the next call.
--
-- reads: torch.bursts
INSERT INTO contract.late_spans BY NAME
SELECT launch_id, since_ps AS start_ps, until_ps AS end_ps
FROM (
    SELECT
        launch_id,
        from_ps,
        start_ps AS until_ps,
        max(end_ps) OVER (
            PARTITION BY device_id ORDER BY start_ps, event_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS since_ps
    FROM torch.bursts
)
WHERE since_ps < until_ps AND since_ps < from_ps;
