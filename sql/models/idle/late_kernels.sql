-- One row per gap inside a program in which the host had not yet asked for the next kernel.
--
-- reads: contract.blind_spots, contract.programs, contract.spans, timing.launch_times
-- when: FROM contract.programs
CREATE TABLE idle.late_kernels (device_id INTEGER, program VARCHAR, start_ps BIGINT, end_ps BIGINT);

INSERT INTO idle.late_kernels BY NAME
SELECT l.device_id, l.program, g.since_ps AS start_ps, g.until_ps AS end_ps
FROM (
    SELECT
        launch_id,
        issued_ps,
        start_ps AS until_ps,
        max(end_ps) OVER (
            PARTITION BY lane_id ORDER BY start_ps ASC, issued_ps ASC NULLS FIRST
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS since_ps
    FROM (
        SELECT lane_id, launch_id, issued_ps, start_ps, end_ps
        FROM contract.spans
        WHERE stream_id IS NOT NULL
        UNION ALL BY NAME
        FROM contract.blind_spots
    )
) AS g
INNER JOIN timing.launch_times AS l USING (launch_id)
WHERE
    g.since_ps < g.until_ps AND g.since_ps < g.issued_ps AND g.since_ps > l.start_ps
    AND l.program IS NOT NULL;
