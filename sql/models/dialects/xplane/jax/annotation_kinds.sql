-- One row per kind of event that is a user's annotation. The runtime's own markers look alike. They
-- are told apart by where they occur: on a thread that runs Python, and outside any call into the
-- runtime.
--
-- reads: jax.kinds, raw.events, xplane.lines
CREATE TABLE jax.annotation_kinds AS
WITH first_seen AS MATERIALIZED (
    SELECT f.*, k.op_type
    FROM (
        SELECT line_id, kind_id, min(start_ps) AS start_ps
        FROM raw.events
        WHERE kind_id IN (SELECT j.kind_id FROM jax.kinds AS j)
        GROUP BY ALL
    ) AS f
    INNER JOIN jax.kinds AS k USING (kind_id)
),

python_lines AS (
    SELECT line_id FROM first_seen WHERE op_type IN ('step', 'dispatch')
    UNION
    SELECT line_id FROM xplane.lines WHERE regexp_matches(name, '^(python|MainThread|Thread-)')
),

candidates AS MATERIALIZED (
    SELECT line_id, kind_id, start_ps
    FROM first_seen
    WHERE op_type = 'maybe annotation' AND line_id IN (FROM python_lines)
),

firsts AS (
    SELECT line_id, kind_id, start_ps, NULL AS end_ps FROM candidates
    UNION ALL
    SELECT e.line_id, NULL AS kind_id, e.start_ps, e.start_ps + e.duration_ps
    FROM raw.events AS e
    INNER JOIN jax.kinds AS k USING (kind_id)
    WHERE
        k.op_type IN ('dispatch', 'compile', 'transfer', 'sync')
        AND e.start_ps <= (SELECT max(c.start_ps) FROM candidates AS c)
)

SELECT DISTINCT kind_id
FROM firsts
QUALIFY
    kind_id IS NOT NULL
    AND coalesce(max(end_ps) OVER (PARTITION BY line_id ORDER BY start_ps) <= start_ps, TRUE);
