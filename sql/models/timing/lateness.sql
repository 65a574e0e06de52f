-- One row per device that shares collectives with others. A collective ends for all at once, so the
-- last to arrive spends least time in it, whatever the hosts' clocks say. Means are compared, as
-- captures differ in length, and the first round, which absorbs an uneven start, is left out.
--
-- reads: contract.ops, contract.spans, timing.devices
-- when: FROM contract.ops WHERE activity = 'communication'
CREATE TABLE timing.lateness (
    lane_id INTEGER,
    late_ps DOUBLE,
    behind_hosts_ps DOUBLE,  -- against the devices of other hosts alone
    error_ps DOUBLE
);

INSERT INTO timing.lateness BY NAME
WITH collectives AS (
    SELECT op_id, run_id, hash(program, coalesce(hlo_op, op_name), shape) AS collective
    FROM contract.ops
    WHERE activity = 'communication'
),

sums AS (
    SELECT
        c.run_id,
        c.collective,
        s.lane_id,
        d.host_id,
        count(*) AS rounds,
        if(rounds > 2, arg_min(s.end_ps - s.start_ps, s.start_ps), 0)::DOUBLE AS first_ps,
        rounds - (rounds > 2)::INTEGER AS counted,
        (sum(s.end_ps - s.start_ps) - first_ps) / counted AS mean_ps,
        (sum((s.end_ps - s.start_ps)::DOUBLE ** 2) - first_ps ** 2) / counted AS mean_square
    FROM contract.spans AS s
    INNER JOIN collectives AS c USING (op_id)
    INNER JOIN timing.devices AS d ON s.lane_id = d.device_id
    GROUP BY c.run_id, c.collective, s.lane_id, d.host_id
),

compared AS (
    SELECT
        lane_id,
        count(*) OVER peers - 1 AS others,
        greatest(mean_square - mean_ps ** 2, 0) / greatest(counted - 1, 1) AS variance,
        rounds * ((sum(mean_ps) OVER peers - mean_ps) / others - mean_ps) AS late_ps,
        (sum(mean_ps) OVER peers - sum(mean_ps) OVER same_host)
        / nullif(count(*) OVER peers - count(*) OVER same_host, 0) AS other_hosts_ps,
        rounds * (other_hosts_ps - mean_ps) AS behind_hosts_ps,
        -- The others all wait for the same device, so their errors do not average out.
        rounds ** 2 * (variance + (sum(variance) OVER peers - variance) / others) AS late_variance
    FROM sums
    WINDOW
        peers AS (PARTITION BY run_id, collective),
        same_host AS (PARTITION BY run_id, collective, host_id)
    QUALIFY others > 0
)

SELECT
    lane_id,
    round(sum(late_ps), -3) AS late_ps,  -- as parallel sums differ in their last digits
    round(sum(behind_hosts_ps), -3) AS behind_hosts_ps,
    sqrt(greatest(sum(late_variance), 0)) AS error_ps
FROM compared
GROUP BY lane_id;
