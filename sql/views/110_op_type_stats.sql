-- One row per run, side and framework op type.
--
-- occurrences: The occurrences of the type's framework ops, added up.
CREATE VIEW op_type_stats AS
WITH totals AS (
    SELECT
        run_id,
        side,
        op_type,
        kind = 'idle' AS is_idle,
        cast(sum(occurrences) AS BIGINT) AS occurrences,
        sum(self_ps) AS self_ps,
        sum(wall_ps) AS wall_ps
    FROM _framework_ops
    GROUP BY ALL
)

SELECT
    run_id,
    side,
    op_type,
    occurrences,
    self_ps / 1e6 AS self_time_us,
    wall_ps / 1e6 AS wall_time_us,
    coalesce(100 * (self_ps / nullif(sum(self_ps) OVER same_side, 0)), 0) AS self_pct,
    CASE
        WHEN is_idle THEN NULL
        ELSE coalesce(100 * (
                self_ps / nullif(sum(CASE WHEN is_idle THEN 0 ELSE self_ps END) OVER same_side, 0)
            ), 0)
    END AS self_pct_no_idle,
    coalesce(100 * (wall_ps / nullif(sum(wall_ps) OVER same_side, 0)), 0) AS wall_pct,
    is_idle
FROM totals
WINDOW same_side AS (PARTITION BY run_id, side);
