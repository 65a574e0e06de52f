-- The ids that a dialect hands out. A stage may hold several runs, of several dialects.

-- A dialect numbers its lanes and ops from these counts, read before it adds any.
CREATE MACRO lanes_so_far() AS (SELECT count(*) FROM contract.lanes);

CREATE MACRO ops_so_far() AS (SELECT count(*) FROM contract.ops);

-- An event may stand for two spans, 0 and 1.
CREATE MACRO span_of(event_id, op_index) AS 2 * event_id::bigint + op_index;

-- The id of a launch that has no event of its own. Other launches take their event's id.
CREATE MACRO launch_key(device, program, number) AS (
    hash(hash(device, program), number) >> 1
)::bigint;
