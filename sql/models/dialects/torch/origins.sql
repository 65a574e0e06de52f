-- One row per burst. One that runs before any recorded call's work was asked for before the
-- capture.
--
-- reads: torch.bursts
INSERT INTO contract.origins BY NAME
SELECT launch_id, from_line_id AS line_id, coalesce(from_ps, -1) AS at_ps
FROM torch.bursts
QUALIFY begins AND (
        from_ps IS NOT NULL
        OR start_ps < min(if(from_ps IS NULL, NULL, start_ps)) OVER (PARTITION BY device_id)
    );
