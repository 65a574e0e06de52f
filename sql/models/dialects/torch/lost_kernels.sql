-- One row per launch call whose kernel was lost. Two kinds of call rightly have no kernel, and are
-- left out: one made while a graph is recorded, and one nested with a call that has the kernel.
--
-- reads: torch.events, torch.kinds, torch.launch_calls, torch.unlinked_calls
-- when: FROM torch.unlinked_calls
INSERT INTO contract.lost_kernels BY NAME
WITH recordings AS (
    SELECT e.host_id, e.start_ps, contains(k.name, 'Begin') AS begins
    FROM torch.events AS e
    INNER JOIN torch.kinds AS k USING (kind_id)
    WHERE k.role = 'call' AND regexp_matches(k.name, 'Stream(Begin|End)Capture')
)

SELECT c.host_id, c.start_ps AS issued_ps
FROM torch.unlinked_calls AS c
ASOF LEFT JOIN recordings AS r ON c.host_id = r.host_id AND c.start_ps >= r.start_ps
ASOF LEFT JOIN torch.launch_calls AS later
    ON c.line_id = later.line_id AND c.start_ps <= later.start_ps
ASOF LEFT JOIN torch.launch_calls AS earlier
    ON c.line_id = earlier.line_id AND c.start_ps >= earlier.start_ps
WHERE
    r.begins IS NOT TRUE AND (later.end_ps <= c.end_ps) IS NOT TRUE
    AND (earlier.end_ps >= c.end_ps) IS NOT TRUE;
