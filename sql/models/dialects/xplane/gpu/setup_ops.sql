-- One row per op of the kernels that XLA tried while it compiled. Where they are not named so, they
-- are known by having no program's id, and by running only while their host compiles.
--
-- reads: contract.compilations, contract.lanes, contract.spans, xplane.kind_ops
-- when: FROM contract.lanes WHERE platform = 'gpu'
INSERT INTO contract.setup_ops BY NAME
SELECT op_id FROM xplane.kind_ops WHERE program = 'autotuning'
UNION
SELECT op_id
FROM contract.spans AS s
SEMI JOIN (FROM xplane.kind_ops WHERE program_id IS NULL) USING (op_id)
INNER JOIN (
    FROM contract.lanes
    WHERE platform = 'gpu' AND host_id IN (SELECT k.host_id FROM contract.compilations AS k)
) AS l USING (lane_id)
ASOF LEFT JOIN contract.compilations AS c ON l.host_id = c.host_id AND s.start_ps >= c.start_ps
GROUP BY op_id
HAVING bool_and(coalesce(s.end_ps <= c.start_ps + c.duration_ps, FALSE));
