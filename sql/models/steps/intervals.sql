-- One row per device and step, with its stretch of the timeline. A step lasts until the next one
-- begins. The last step, if it is whole, ends with the median wait of the others. If there is only
-- one step, it lasts until the slowest device has finished it.
--
-- reads: steps.contents, steps.disturbances
CREATE TABLE steps.intervals AS
WITH flagged AS MATERIALIZED (
    SELECT
        c.*,
        coalesce(d.found, []) AS disturbances,
        c.next_ps IS NULL AS is_last,
        greatest(c.main_end_ps, c.own_end_ps) AS work_end_ps,
        coalesce(
            min(c.items) FILTER (NOT c.is_first AND NOT is_last) OVER on_device,
            min(c.items) FILTER (NOT is_last) OVER on_device,
            0
        ) AS fewest_items,
        c.skips IS NOT TRUE AND c.has_whole_launches IS NOT FALSE
        AND NOT (is_last AND c.items < fewest_items)
        -- A short first step may be setup code that begins with the same op as the loop.
        AND NOT (c.is_first AND c.basis = 'repeat' AND 2 * c.items < fewest_items) AS is_whole
    FROM steps.contents AS c
    LEFT JOIN (SELECT step_id, list(what) AS found FROM steps.disturbances GROUP BY ALL) AS d
        USING (step_id)
    WINDOW on_device AS (PARTITION BY c.device_id)
),

waits AS (
    SELECT
        device_id,
        step_id AS median_step_id,
        next_ps - main_end_ps AS after_main_ps,
        next_ps - work_end_ps AS after_all_ps
    FROM flagged
    WHERE NOT is_last AND skips IS NOT TRUE AND list_has_all(['first run'], disturbances)
    QUALIFY
        row_number() OVER (PARTITION BY device_id ORDER BY after_main_ps, step_id)
        = (count(*) OVER (PARTITION BY device_id) + 1) // 2
),

ended AS (
    SELECT
        f.*,
        if(f.is_last AND f.is_whole, w.median_step_id, NULL) AS median_step_id,
        CASE
            WHEN NOT f.is_last THEN f.next_ps
            WHEN f.is_first THEN f.start_ps + max(f.work_end_ps - f.start_ps) OVER lone_steps
            WHEN f.is_whole AND w.device_id IS NOT NULL
                THEN greatest(
                        f.main_end_ps + greatest(w.after_main_ps, 0), f.work_end_ps + w.after_all_ps
                    )
            ELSE f.work_end_ps
        END AS end_ps
    FROM flagged AS f
    LEFT JOIN waits AS w USING (device_id)
    WINDOW lone_steps AS (PARTITION BY f.run_id, f.is_first AND f.is_last)
)

SELECT
    *,
    -- Work that follows the loop is not part of its last step.
    greatest(least(end_ps, limit_ps), least(main_end_ps, end_ps)) AS until_ps,
    if(is_first, -(1::BIGINT << 62), start_ps) AS claims_from_ps
FROM ended;
