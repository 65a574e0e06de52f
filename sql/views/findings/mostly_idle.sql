-- The devices idle for over half of the time. `findings` drops this if other findings explain the
-- idle time.
--
-- reads: _idle_time_at_stake, _time_per_step
CREATE VIEW _finding_mostly_idle AS
SELECT
    p.run_id,
    p.idle_us AS time_us,
    50 AS least_pct,
    i.cause,
    CASE WHEN i.name_pct > 50 THEN i.name END AS name
FROM _time_per_step AS p
INNER JOIN _idle_time_at_stake AS i ON p.run_id = i.run_id
QUALIFY row_number() OVER (PARTITION BY p.run_id ORDER BY i.time_us DESC, i.cause ASC) = 1;
