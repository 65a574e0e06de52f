-- One row per run. AMD and older NVIDIA planes carry no product name.
INSERT INTO _summaries BY NAME
WITH described AS (
    SELECT
        d.run_id,
        d.platform,
        d.device_id IN (SELECT a.device_id FROM _devices AS a) AS is_active,
        CASE
            WHEN d.platform = 'cpu' THEN 'cpu'
            ELSE coalesce(
                    p.stats['device_type_string'],
                    p.stats['gpu_device_name'],
                    coalesce(p.stats['device_vendor'] || ' ', '') || 'GPU '
                    || p.stats['compute_cap_major'] || '.' || p.stats['compute_cap_minor']
                    || coalesce(' (' || p.stats['core_count'] || ' cores)', ''),
                    upper(d.platform)
                )
        END AS device_kind
    FROM devices AS d
    INNER JOIN _planes AS p USING (plane_id)
),

-- An accelerator that worked says more about a run than the CPU beside it.
main_devices AS (
    SELECT * FROM described
    QUALIFY row_number() OVER (
            PARTITION BY run_id ORDER BY is_active DESC, platform DESC, device_kind ASC
        ) = 1
),

main_modules AS (
    SELECT p.run_id, h.module_id
    FROM programs AS p
    INNER JOIN _hlo_programs AS h
        ON p.run_id = h.run_id AND p.program_id = h.program_id AND p.program = h.name
    QUALIFY row_number() OVER (PARTITION BY p.run_id ORDER BY p.wall_ps DESC, h.module_id ASC) = 1
),

inputs AS (
    SELECT run_id, i.shape || if(count(*) > 1, ' x' || count(*), '') AS shapes
    FROM _hlo_instructions AS i
    INNER JOIN main_modules USING (run_id, module_id)
    WHERE i.is_entry AND i.opcode = 'parameter'
    GROUP BY run_id, i.shape
),

-- Each part fills its own columns.
parts AS (
    SELECT run_id, basis FROM bases
    UNION ALL BY NAME
    SELECT run_id, platform, device_kind FROM main_devices
    UNION ALL BY NAME
    SELECT run_id, value AS live_kind FROM _properties WHERE key = 'device_kind'
    UNION ALL BY NAME
    SELECT run_id, device_id AS busy_device FROM _devices
    UNION ALL BY NAME
    SELECT DISTINCT named.run_id, o.lane_id AS op_device
    FROM lane_ops AS o
    INNER JOIN op_totals AS named USING (op_id)
    WHERE named.side = 'device' AND (named.kind = 'op' OR named.hlo_op IS NOT NULL)
    UNION ALL BY NAME
    SELECT DISTINCT run_id, device AS reported_device FROM _reported_ops WHERE side = 'device'
    UNION ALL BY NAME
    SELECT run_id, host_id FROM _hosts
    UNION ALL BY NAME
    SELECT run_id, events
    FROM (SELECT line_id, count(*) AS events FROM events GROUP BY line_id)
    INNER JOIN _lines USING (line_id)
    UNION ALL BY NAME
    SELECT run_id, wall_ps FROM _ops WHERE side = 'device'
    UNION ALL BY NAME
    SELECT run_id, shapes FROM inputs
)

SELECT
    run_id,
    min(platform) AS platform,
    coalesce(min(live_kind), min(device_kind)) AS device_kind,
    coalesce(nullif(count(op_device), 0), count(busy_device)) + count(reported_device)
        AS device_count,
    count(host_id) AS host_count,
    coalesce(sum(events), 0) AS event_count,
    coalesce(sum(wall_ps), 0) AS busy_ps,
    min(basis) AS step_basis,
    string_agg(shapes, ', ' ORDER BY shapes) AS input_shapes
FROM parts
GROUP BY run_id;
