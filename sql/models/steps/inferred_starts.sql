-- One row per device and iteration of a loop without annotated steps, as sql/loops finds them.
--
-- reads: steps.ranges, steps.sequences, steps.symbols, timing.devices
-- when: FROM steps.sequences
-- given: loops
CREATE TABLE steps.inferred_starts (
    device_id INTEGER,
    position BIGINT,
    step BIGINT,
    name VARCHAR,
    basis VARCHAR,
    start_ps BIGINT,
    host_ps BIGINT,
    own_items BIGINT,
    own_end_ps BIGINT
);

INSERT INTO steps.inferred_starts BY NAME
WITH loops AS (
    SELECT unnest(
        from_json(
            $1, '[{"device_id": "INT", "basis": "TEXT", "name": "TEXT", "cuts": "BIGINT[]"}]'
        ),
        max_depth := 2
    )
)

SELECT
    device_id,
    row_number() OVER (PARTITION BY device_id ORDER BY place) AS position,
    position - 1 AS step,
    t.name,
    t.basis,
    s.start_ps,
    s.host_ps,
    1 AS own_items,
    s.end_ps AS own_end_ps
FROM (SELECT device_id, basis, name, unnest(cuts) AS place FROM loops) AS t
INNER JOIN steps.sequences AS s USING (device_id, place);
