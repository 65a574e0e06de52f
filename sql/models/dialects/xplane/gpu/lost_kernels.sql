-- One row per launch call whose kernel was lost. A call made while a graph is recorded has no
-- kernel either, and on NVIDIA's GPUs looks the same. So hosts with graphs skip those launch calls.
--
-- reads: _events, _planes, xplane.devices, xplane.kind_ops, xplane.kinds, xplane.lines
-- when: FROM xplane.devices WHERE platform = 'gpu'
INSERT INTO contract.lost_kernels BY NAME
WITH launching AS (
    SELECT k.kind_id, k.host_id
    FROM xplane.kinds AS k
    WHERE
        k.platform = 'host' AND k.stats['memcpy_details'] IS NULL
        AND CASE
            WHEN k.name IN ('hipGraphLaunch', 'cuGraphLaunch') THEN TRUE
            WHEN regexp_matches(k.stats['hlo_op'], '^(command_buffer|call)') THEN FALSE
            WHEN regexp_matches(k.name, '^(hip|cu)')
                THEN regexp_matches(k.name, 'Launch\w*Kernel') AND (
                        starts_with(k.name, 'hip') OR k.host_id NOT IN (
                            SELECT g.host_id FROM xplane.kinds AS g
                            SEMI JOIN (FROM xplane.kind_ops WHERE in_graph) USING (kind_id)
                        )
                    )
            -- Older profilers name a launch after its kernel.
            ELSE k.stats['device_id'] IS NOT NULL AND k.host_id IN (
                    SELECT p.host_id FROM _planes AS p WHERE p.stats['device_vendor'] = 'AMD'
                )
        END
)

SELECT k.host_id, min(e.start_ps) AS issued_ps
FROM _events AS e
INNER JOIN launching AS k USING (kind_id)
ANTI JOIN (
    SELECT l.host_id, r.correlation_id
    FROM _events AS r
    INNER JOIN xplane.lines AS l USING (line_id)
    WHERE l.platform = 'gpu'
) USING (host_id, correlation_id)
WHERE e.correlation_id IS NOT NULL
GROUP BY k.host_id, e.correlation_id;
