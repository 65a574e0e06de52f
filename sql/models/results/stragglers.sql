-- One row per run and level, device or host, that has a straggler: the latest one, if it costs the
-- others 5% of their time and is late beyond chance, and no other is nearly as late.
--
-- reads: _devices, _late_arrivals, _steps, timing.lateness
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
    SELECT *, extra_ps * steps >= late_ps / 2 AS computes
    FROM compared
    WHERE late_ps >= 0.05 * usual_span_ps AND late_ps > 2 * error_ps AND margin_ps > 0.25 * lead_ps
),

reasons AS (
    SELECT f.run_id, f.host, f.device, a.cause, a.name, sum(a.wait_ps) AS wait_ps
    FROM found AS f
    INNER JOIN _devices AS d
        ON f.run_id = d.run_id AND f.host = d.host AND coalesce(f.device = d.device, TRUE)
    INNER JOIN _late_arrivals AS a ON d.device_id = a.device_id
    GROUP BY f.run_id, f.host, f.device, a.cause, a.name
    QUALIFY 2 * sum(a.wait_ps) > sum(sum(a.wait_ps)) OVER (PARTITION BY f.run_id, f.host, f.device)
)

SELECT
    f.run_id,
    f.host,
    f.device,
    f.late_ps / f.steps AS late_ps,
    if(computes, 'compute', 'late start') AS cause,
    if(computes, NULL, r.name) AS host_op,
    if(computes, NULL, nullif(r.cause, 'compute')) AS idle_cause,
    -- Blames the device only if it is clearly later than its host as a whole.
    row_number() OVER (
        PARTITION BY f.run_id ORDER BY f.late_ps * if(f.device IS NULL, 1.1, 1) DESC
    ) = 1 AS is_culprit
FROM found AS f
LEFT JOIN reasons AS r
    ON f.run_id = r.run_id AND f.host = r.host AND f.device IS NOT DISTINCT FROM r.device;
