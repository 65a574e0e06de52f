-- One row per run and cause of idle time, per step and device (see _time_per_step), for the host
-- whose devices wait longest. `name` has most of that time, and `name_pct` is its share. Unless
-- that host waits over twice as long as the others do on average, no host is named, and the time is
-- the mean of all.
--
-- reads: _devices, _time_per_step, idle_causes
CREATE VIEW _idle_time_at_stake AS
WITH hosts AS (
    SELECT run_id, host, count(*) AS devices, count(*) OVER (PARTITION BY run_id) AS hosts
    FROM _devices
    GROUP BY run_id, host
),

names AS (
    SELECT
        i.run_id, i.host, i.cause, i.name, h.hosts,
        min(i.user_source) AS user_source,
        sum(coalesce(i.per_step_us * p.devices, i.idle_us)) / h.devices AS name_us
    FROM idle_causes AS i
    INNER JOIN hosts AS h ON i.run_id = h.run_id AND i.host = h.host
    INNER JOIN _time_per_step AS p ON i.run_id = p.run_id
    WHERE i.cause IS NOT NULL
    GROUP BY i.run_id, i.host, i.cause, i.name, h.hosts, h.devices
),

causes AS (
    SELECT
        *,
        sum(name_us) OVER (PARTITION BY run_id, host, cause) AS host_us,
        sum(name_us) OVER (PARTITION BY run_id, cause) AS all_us
    FROM names
),

judged AS (
    SELECT *, host_us * (hosts - 1) > 2 * (all_us - host_us) AND hosts > 1 AS stands_out FROM causes
)

SELECT
    run_id,
    CASE WHEN stands_out THEN host END AS host,
    cause,
    name,
    user_source,
    CASE WHEN stands_out THEN host_us ELSE all_us / hosts END AS time_us,
    100 * name_us / host_us AS name_pct
FROM judged
WHERE host_us > 0
QUALIFY row_number() OVER (
        PARTITION BY run_id, cause ORDER BY host_us DESC, name_us DESC, judged.host ASC, name ASC
    ) = 1;
