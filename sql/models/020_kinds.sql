-- A stage may hold several runs. All ids but program_id are unique across them.
-- A query that needs one of an event's links reads _events alone, which is quicker.
CREATE VIEW events AS
FROM _events
UNION ALL BY NAME
FROM _plain_events;

-- One row per line that holds original events, with the platform that it belongs to.
CREATE TABLE lines AS
SELECT
    l.line_id,
    l.plane_id,
    l.name,
    p.host_id,
    CASE
        WHEN regexp_full_match(p.name, '/device:TPU:\d+') THEN 'tpu'
        WHEN regexp_full_match(p.name, '/device:GPU:\d+') THEN 'gpu'
        WHEN p.name = '/host:CPU' THEN 'host'
    END AS platform
FROM _lines AS l
INNER JOIN _planes AS p USING (plane_id)
-- Lines with ids from 0xdeadbeef on were derived by a viewer, and repeat other events.
WHERE
    starts_with(p.name, '/device:TPU')
    OR (l.native_id & 4294967295) NOT BETWEEN 3735928559 AND 3735928964;

-- One row per kind of event, with the stats that the models read. All text is handled here,
-- once per kind, so that the passes over events see only integers.
CREATE TABLE kinds AS
SELECT
    k.run_id,
    k.kind_id,
    p.plane_id,
    p.host_id,
    n.name,
    n.display_name,
    n.stats AS name_stats,
    k.stats,
    CASE
        WHEN regexp_full_match(p.name, '/device:TPU:\d+') THEN 'tpu'
        WHEN regexp_full_match(p.name, '/device:GPU:\d+') THEN 'gpu'
        WHEN p.name <> '/host:CPU' THEN NULL
        -- A GPU's launch calls also carry hlo_op, but have a correlation id and no ordinal.
        WHEN k.stats['hlo_op'] <> '' AND k.stats['device_ordinal'] IS NOT NULL THEN 'cpu'
        ELSE 'host'
    END AS platform,
    CASE platform
        WHEN 'cpu' THEN 'CPU:' || k.stats['device_ordinal']
        WHEN 'host' THEN NULL
        ELSE replace(p.name, '/device:', '')
    END AS device,
    as_id(coalesce(k.stats['program_id'], n.stats['program_id'])) AS program_id,
    nullif(coalesce(k.stats['tf_op'], n.stats['tf_op']), '') AS tf_op,
    try_cast(k.stats['_pt'] AS INTEGER) AS producer_type,
    try_cast(k.stats['_ct'] AS INTEGER) AS consumer_type
FROM _event_kinds AS k
INNER JOIN _event_names AS n USING (name_id)
INNER JOIN _planes AS p USING (plane_id);

-- One row per device. Ops on one device, or on one host thread, share a lane.
CREATE TABLE devices AS
WITH found AS (
    SELECT run_id, host_id, plane_id, replace(name, '/device:', '') AS device
    FROM _planes
    WHERE regexp_full_match(name, '/device:[TG]PU:\d+')
    UNION
    SELECT run_id, host_id, plane_id, device
    FROM kinds
    WHERE platform = 'cpu'
)

SELECT
    (row_number() OVER (ORDER BY host_id, length(device), device, plane_id))::INTEGER AS device_id,
    run_id,
    host_id,
    plane_id,
    device,
    lower(device[:3]) AS platform
FROM found;
