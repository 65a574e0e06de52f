-- The run's one row. AMD and older NVIDIA planes carry no product name.
INSERT INTO _summaries BY NAME
WITH described AS (
    SELECT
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
main_device AS (
    SELECT * FROM described ORDER BY is_active DESC, platform DESC, device_kind ASC LIMIT 1
),

inputs AS (
    SELECT i.shape || if(count(*) > 1, ' x' || count(*), '') AS shapes
    FROM _hlo_instructions AS i
    WHERE i.is_entry AND i.opcode = 'parameter' AND i.module_id = (
        SELECT h.module_id
        FROM programs AS p
        INNER JOIN _hlo_programs AS h ON p.program_id = h.program_id AND p.program = h.name
        ORDER BY p.wall_ps DESC, h.module_id ASC
        LIMIT 1
    )
    GROUP BY i.shape
)

SELECT
    (SELECT platform FROM main_device) AS platform,
    coalesce(
        (SELECT min(value) FROM _properties WHERE key = 'device_kind'),
        (SELECT device_kind FROM main_device)
    ) AS device_kind,
    coalesce(
        (
            SELECT nullif(count(DISTINCT o.lane_id), 0)
            FROM lane_ops AS o
            INNER JOIN _ops AS named USING (op_id)
            WHERE named.side = 'device' AND (named.kind = 'op' OR named.hlo_op IS NOT NULL)
        ),
        (SELECT count(*) FROM _devices)
    )
    + (SELECT count(DISTINCT device) FROM _reported_ops WHERE side = 'device') AS device_count,
    (SELECT count(*) FROM _hosts) AS host_count,
    (SELECT count(*) FROM events) AS event_count,
    (SELECT coalesce(sum(wall_ps), 0) FROM _ops WHERE side = 'device') AS busy_ps,
    (FROM basis) AS step_basis,
    (SELECT string_agg(shapes, ', ' ORDER BY shapes) FROM inputs) AS input_shapes;
