-- One row per kernel in a graph that can be named, with the op_index of its op among its kind's.
--
-- reads: graphs.kernel_candidates, graphs.kernels
CREATE TABLE graphs.kernel_ops (event_id INTEGER, kind_id INTEGER, op_index INTEGER);

INSERT INTO graphs.kernel_ops BY NAME
SELECT e.event_id, e.kind_id, c.op_index
FROM graphs.kernels AS e
INNER JOIN (SELECT DISTINCT kernel_key, same_name_count FROM graphs.kernel_candidates) AS usual
    USING (kernel_key)
INNER JOIN graphs.kernel_candidates AS c
    ON e.kernel_key = c.kernel_key
        AND c.nth = if(e.same_name_count = usual.same_name_count, e.nth, 0)
WHERE NOT e.is_named;
