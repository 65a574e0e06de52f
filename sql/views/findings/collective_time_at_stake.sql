-- One row per run and collective, with its exposed time per step and device (see _time_per_step).
-- Time that is not known to be waiting counts as transfer.
--
-- reads: _exposed_shares, _op_time_at_stake
CREATE VIEW _collective_time_at_stake AS
WITH ops AS (
    SELECT
        o.*,
        -- An asynchronous collective's times are kept with its start.
        coalesce(o.wait_share, avg(o.wait_share) OVER (PARTITION BY o.run_id, o.layer_key))
            AS known_share
    FROM _op_time_at_stake AS o
    WHERE o.op_class = 'communication'
)

SELECT
    o.run_id,
    o.op_name,
    o.user_source,
    o.collective,
    o.known_share IS NOT NULL AS is_split,
    e.share * o.time_us * coalesce(o.known_share, 0) AS wait_us,
    e.share * o.time_us * (1 - coalesce(o.known_share, 0)) AS transfer_us
FROM ops AS o
INNER JOIN _exposed_shares AS e ON o.run_id = e.run_id;
