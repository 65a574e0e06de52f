-- One row per kind of event, with the stats that the models read. All text is handled once per
-- kind, so that the passes over events see only integers. The kinds of TPU ops are shared across
-- devices and hosts, and have the plane of the first.
--
-- reads: _event_kinds, _event_names, xplane.planes
CREATE TABLE xplane.kinds AS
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
        WHEN NOT is_host_plane(p.name) THEN NULL
        -- A GPU's launch calls also carry hlo_op, but no ordinal and no link to an end marker.
        WHEN
            k.stats['hlo_op'] <> ''
            AND (k.stats['device_ordinal'] IS NOT NULL OR k.stats['_pt'] = '0')
            THEN 'cpu'
        ELSE 'host'
    END AS platform,
    CASE platform
        WHEN 'cpu' THEN 'CPU:' || coalesce(k.stats['device_ordinal'], '0') || p.name[10:]
        WHEN 'host' THEN NULL
        ELSE replace(p.name, '/device:', '')
    END AS device,
    as_id(coalesce(k.stats['program_id'], n.stats['program_id'])) AS program_id,
    nullif(coalesce(k.stats['tf_op'], n.stats['tf_op']), '') AS tf_op,
    try_cast(k.stats['_pt'] AS INTEGER) AS producer_type,
    try_cast(k.stats['_ct'] AS INTEGER) AS consumer_type
FROM _event_kinds AS k
INNER JOIN _event_names AS n USING (name_id)
INNER JOIN xplane.planes AS p USING (plane_id);
