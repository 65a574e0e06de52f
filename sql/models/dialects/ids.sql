-- The ids that a dialect hands out. A stage may hold several runs, of several dialects.

-- A dialect numbers its lanes and its ops on from these, before it adds any.
CREATE MACRO lanes_so_far() AS (SELECT count(*) FROM contract.lanes);

CREATE MACRO ops_so_far() AS (SELECT count(*) FROM contract.ops);

-- An event may stand for two spans, 0 and 1.
CREATE MACRO span_of(event_id, op_index) AS 2 * event_id::bigint + op_index;

-- A launch's id is that of the event that stands for it or, failing one, this.
CREATE MACRO launch_key(device, program, number) AS (
    hash(hash(device, program), number) >> 1
)::bigint;
