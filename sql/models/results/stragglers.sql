-- One row per run and level, device or host, that has a straggler: the latest one, if it costs the
-- others 5% of their time and is late beyond chance, and no other is nearly as late.
--
-- reads: _devices, _hosts, _steps, contract.lanes, contract.ops, timing.lane_ops, timing.lateness
-- when: FROM timing.lateness
INSERT INTO _stragglers BY NAME
WITH devices AS MATERIALIZED (
    SELECT
        d.run_id,
        d.host,
        d.device,
        l.late_ps,
        l.behind_hosts_ps,
        l.error_ps,
        d.span_ps,
        d.compute_ps + d.copy_ps AS work_ps,
        greatest(s.steps, 1) AS steps
    FROM _devices AS d
    INNER JOIN timing.lateness AS l ON d.device_id = l.lane_id
    LEFT JOIN (
        SELECT device_id, count(*) AS steps FROM _steps WHERE status <> 'mixed' GROUP BY ALL
    ) AS s USING (device_id)
),

workers AS (
    SELECT * EXCLUDE (behind_hosts_ps) FROM devices
    UNION ALL
    SELECT
        run_id, host, NULL, avg(behind_hosts_ps), avg(error_ps), avg(span_ps), avg(work_ps),
        avg(steps)
    FROM devices
    GROUP BY run_id, host
),

compared AS (
    SELECT
        *,
        count(*) OVER peers - 1 AS others,
        late_ps - (sum(late_ps) OVER peers - late_ps) / others AS lead_ps,
        late_ps - lead(late_ps) OVER (peers ORDER BY late_ps DESC) AS margin_ps,
        work_ps / steps - (sum(work_ps / steps) OVER peers - work_ps / steps) / others AS extra_ps,
        avg(span_ps) OVER peers AS usual_span_ps
    FROM workers
    WINDOW peers AS (PARTITION BY run_id, device IS NULL)
    QUALIFY
        others > 0
        AND row_number() OVER (peers ORDER BY late_ps DESC, host ASC, device ASC) = 1
),

found AS MATERIALIZED (
    FROM compared
    WHERE late_ps >= 0.05 * usual_span_ps AND late_ps > 2 * error_ps AND margin_ps > 0.25 * lead_ps
),

host_ops AS (
    SELECT l.run_id, h.name AS host, o.op_name, sum(t.self_ps) AS self_ps
    FROM timing.lane_ops AS t
    INNER JOIN contract.lanes AS l USING (lane_id)
    INNER JOIN _hosts AS h USING (host_id)
    INNER JOIN contract.ops AS o USING (op_id)
    WHERE l.side = 'host' AND l.run_id IN (SELECT f.run_id FROM found AS f)
    GROUP BY ALL
),

-- What a host spends most time on, beyond what the others do.
delays AS (
    SELECT run_id, host, arg_max(op_name, excess_ps) AS op_name, max(excess_ps) AS excess_ps
    FROM (
        SELECT
            *,
            self_ps - (sum(self_ps) OVER (PARTITION BY run_id, op_name) - self_ps) / (hosts - 1)
                AS excess_ps
        FROM host_ops
        INNER JOIN (SELECT run_id, count(*) AS hosts FROM _hosts GROUP BY ALL) USING (run_id)
        WHERE hosts > 1
    )
    GROUP BY ALL
)

SELECT
    run_id,
    host,
    f.device,
    f.late_ps / f.steps AS late_ps,
    if(f.extra_ps * f.steps >= f.late_ps / 2, 'compute', 'late start') AS cause,
    if(cause = 'late start' AND d.excess_ps >= f.late_ps / 2, d.op_name, NULL) AS host_op,
    -- The device, if it is clearly later than its host as a whole.
    row_number() OVER (
        PARTITION BY run_id ORDER BY f.late_ps * if(f.device IS NULL, 1.1, 1) DESC
    ) = 1 AS is_culprit
FROM found AS f
LEFT JOIN delays AS d USING (run_id, host);
