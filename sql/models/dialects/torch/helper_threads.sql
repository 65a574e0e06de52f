-- One row per host's autograd thread, with the thread that calls it. A process with several GPUs
-- has one such thread for each. Those run at once, so they get no row.
--
-- reads: torch.events, torch.inferred_helpers, torch.kinds
INSERT INTO contract.helper_threads BY NAME
WITH threads AS (
    SELECT
        e.host_id,
        e.line_id,
        count(*) AS operators,
        arg_min(k.is_backward, (e.start_ps, -e.end_ps)) AS is_autograd
    FROM torch.events AS e
    INNER JOIN torch.kinds AS k USING (kind_id)
    WHERE k.role = 'operator'
    GROUP BY ALL
)

SELECT
    min(line_id) FILTER (is_autograd) AS line_id,
    arg_max(line_id, operators) FILTER (NOT is_autograd) AS main_line_id
FROM threads
GROUP BY host_id
HAVING count(*) FILTER (is_autograd) = 1 AND count(*) > 1
UNION ALL
FROM torch.inferred_helpers;
