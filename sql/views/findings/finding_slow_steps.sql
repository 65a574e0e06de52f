-- Some steps take much longer than the others, for one reason. Three or more that are evenly spaced
-- get a `spacing`.
--
-- reads: _slow_step_causes, _time_per_step
CREATE VIEW _finding_slow_steps AS
WITH spaced AS (
    SELECT *, step - lag(step) OVER (PARTITION BY run_id, cause, part ORDER BY step) AS spacing
    FROM _slow_step_causes
    WHERE NOT stalls
),

alike AS (
    SELECT
        run_id,
        cause,
        part,
        CASE WHEN count(name) = count(*) AND min(name) = max(name) THEN min(name) END AS name,
        bool_and(is_as_next_begins) AS is_as_next_begins,
        count(*) AS occurrences,
        avg(extra_us) AS each_us,
        list(step ORDER BY step) AS steps,
        CASE WHEN count(*) >= 3 AND min(spacing) = max(spacing) AND min(spacing) > 1
                THEN min(spacing)
        END AS spacing
    FROM spaced
    GROUP BY run_id, cause, part
)

SELECT a.*, p.steps AS out_of, a.occurrences * a.each_us / p.steps AS time_us, 5 AS least_pct
FROM alike AS a
INNER JOIN _time_per_step AS p ON a.run_id = p.run_id;
