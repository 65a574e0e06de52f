-- One row per node of the backward pass, with its forward operator: the last one with the same
-- sequence number. Each thread has its own numbers, and the trace names the forward thread by an id
-- that is not its tid. So that id is matched to the thread that has most of the node numbers.
--
-- reads: torch.sequence_numbers
CREATE TABLE torch.forward_links AS
WITH makers AS (
    SELECT host_id, line_id, number, arg_max(event_id, (start_ps, event_id)) AS forward_id
    FROM torch.sequence_numbers
    WHERE NOT is_backward
    GROUP BY host_id, line_id, number
),

pairs AS MATERIALIZED (
    SELECT b.event_id AS backward_id, host_id, b.thread, f.line_id, f.forward_id
    FROM torch.sequence_numbers AS b
    INNER JOIN makers AS f USING (host_id, number)
    WHERE b.is_backward
),

threads AS (
    SELECT host_id, thread, line_id
    FROM pairs
    GROUP BY host_id, thread, line_id
    QUALIFY row_number() OVER (PARTITION BY host_id, thread ORDER BY count(*) DESC, line_id ASC) = 1
)

SELECT backward_id, forward_id FROM pairs SEMI JOIN threads USING (host_id, thread, line_id);
