-- One row per call that waits for the GPU. A copy to memory that is not pinned always does.
--
-- reads: torch.events, torch.kinds, torch.launch_calls
INSERT INTO contract.waits BY NAME
SELECT e.line_id, e.start_ps, e.end_ps
FROM torch.events AS e
INNER JOIN torch.kinds AS k USING (kind_id)
WHERE
    k.role = 'call' AND (
        activity_of_call(k.name) = 'sync' OR k.name IN ('cudaFree', 'hipFree')
        OR activity_of_call(k.name) = 'transfer' AND NOT contains(k.name, 'Async')
    )
UNION ALL
SELECT c.line_id, c.start_ps, c.end_ps
FROM torch.events
SEMI JOIN (FROM torch.kinds WHERE role = 'copy' AND contains(name, '-> Pageable')) USING (kind_id)
INNER JOIN torch.launch_calls AS c USING (host_id, correlation_id);
