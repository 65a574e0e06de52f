-- One row per run and step, with its status. If every nth step differs, in its work or by a pause,
-- only whole cycles of n steps are steady. `kind` marks the steps that are expected to differ.
--
-- reads: breakdown.run_steps
CREATE TABLE breakdown.cycles AS
WITH counted AS MATERIALIZED (
    SELECT
        * EXCLUDE (same_steps),
        signature <> first_value(signature) OVER commonest
        OR pauses <> first_value(pauses) OVER commonest AS differs
    FROM (
        SELECT *, count(*) OVER (PARTITION BY run_id, signature, pauses) AS same_steps
        FROM breakdown.run_steps
        WHERE reason IS NULL
    )
    WINDOW commonest AS (PARTITION BY run_id ORDER BY same_steps DESC, position ASC)
),

spacings AS (
    SELECT run_id, min(position) AS first_differing, min(spacing) AS length
    FROM (
        SELECT *, lead(position) OVER (PARTITION BY run_id ORDER BY position) - position AS spacing
        FROM counted
        WHERE differs
    )
    GROUP BY run_id
    HAVING length > 1 AND min(signature) = max(signature)
),

-- The capture may end before the last step's pause.
phased AS MATERIALIZED (
    SELECT
        run_id,
        c.step,
        c.position % s.length AS phase,
        phase = s.first_differing % s.length AS should_differ,
        should_differ AND c.is_last AND NOT c.differs AS is_unfinished,
        row_number() OVER (PARTITION BY run_id, phase ORDER BY c.position) AS cycle
    FROM counted AS c
    INNER JOIN spacings AS s USING (run_id)
    QUALIFY
        bool_and(should_differ = c.differs OR is_unfinished) OVER (PARTITION BY run_id)
        AND count(DISTINCT phase) OVER (PARTITION BY run_id) = s.length
),

whole AS (
    SELECT run_id, min(cycles) AS cycles
    FROM (
        SELECT run_id, count(*) FILTER (NOT is_unfinished) AS cycles
        FROM phased
        GROUP BY run_id, phase
    )
    GROUP BY run_id
)

SELECT
    run_id,
    step,
    s.stall_ps,
    coalesce(s.reason, if(p.cycle > w.cycles, 'cut', 'steady')) AS status,
    coalesce(p.should_differ, s.updates) AS kind
FROM breakdown.run_steps AS s
LEFT JOIN phased AS p USING (run_id, step)
LEFT JOIN whole AS w USING (run_id);
