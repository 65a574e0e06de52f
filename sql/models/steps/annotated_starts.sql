-- One row per device and annotated step. An annotation times the host, which runs ahead, so on the
-- device the step begins with the first work issued inside it. If other streams run ahead of the
-- main one, it begins with the first such work on the main stream.
--
-- reads: steps.annotated, steps.named_launches, steps.ranges, steps.work_items, timing.devices,
--   timing.launch_times
-- when: FROM steps.annotated
CREATE TABLE steps.annotated_starts (
    device_id INTEGER,
    position BIGINT,
    step BIGINT,
    name VARCHAR,
    basis VARCHAR,
    start_ps BIGINT,
    host_ps BIGINT,  -- when its first work was issued
    own_items BIGINT,  -- the main work items that were issued inside its annotation
    own_end_ps BIGINT
);

INSERT INTO steps.annotated_starts BY NAME
WITH runs_with_given_steps AS (
    SELECT run_id FROM timing.launch_times SEMI JOIN steps.named_launches USING (launch_id)
    UNION
    SELECT run_id FROM steps.ranges WHERE is_named
),

worked AS (
    SELECT
        b.device_id,
        a.position,
        a.step,
        a.name,
        min(b.start_ps) AS first_ps,
        min(b.start_ps) FILTER (b.is_main) AS main_ps,
        max(b.start_ps) FILTER (b.is_main) AS last_main_ps,
        min(b.issued_ps) AS host_ps,
        count(*) FILTER (b.is_main) AS own_items,
        max(b.end_ps) AS own_end_ps
    FROM steps.work_items AS b
    INNER JOIN timing.devices AS d USING (device_id)
    ASOF INNER JOIN steps.annotated AS a ON d.host_id = a.host_id AND b.issued_ps >= a.start_ps
    WHERE b.issued_ps <= a.end_ps AND d.run_id NOT IN (FROM runs_with_given_steps)
    GROUP BY ALL
),

compared AS (
    SELECT
        *,
        first_ps < lag(last_main_ps IGNORE NULLS) OVER (PARTITION BY device_id ORDER BY position)
            AS runs_ahead
    FROM worked
),

begun AS (
    SELECT *, if(bool_or(runs_ahead) OVER (PARTITION BY device_id), main_ps, first_ps) AS start_ps
    FROM compared
)

SELECT device_id, position, step, name, 'step' AS basis, start_ps, host_ps, own_items, own_end_ps
FROM begun
WHERE start_ps IS NOT NULL
QUALIFY coalesce(
        start_ps > max(start_ps) OVER (
            PARTITION BY device_id ORDER BY position
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ),
        TRUE
    );
