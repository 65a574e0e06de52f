-- One row per kind of kernel in a graph and op that it ran for.
--
-- reads: graphs.kernel_candidates, graphs.kernel_ops, graphs.kinds, xla.instructions
INSERT INTO xla.op_names BY NAME
SELECT
    kind_id,
    used.op_index,
    c.hlo_op,
    CASE
        WHEN c.hlo_op IS NOT NULL THEN i.provenance
        WHEN len(c.op_names) = 1 THEN c.op_names[1] || ':'
    END AS op_string,
    if(len(c.op_names) > 1, c.op_names, NULL) AS stands_for,
    FALSE AS is_attributed,
    TRUE AS in_graph
FROM (SELECT DISTINCT kind_id, op_index FROM graphs.kernel_ops) AS used
INNER JOIN graphs.kinds AS k USING (kind_id)
INNER JOIN (SELECT DISTINCT ON (kernel_key, op_index) * FROM graphs.kernel_candidates) AS c
    ON hash(k.buffer_key, k.kernel, k.hlo_op) = c.kernel_key AND used.op_index = c.op_index
LEFT JOIN xla.instructions AS i ON k.module_id = i.module_id AND c.hlo_op = i.name;
