-- One row per event that may enclose others, and nesting layer. Each layer nests separately,
-- because a Python frame may overlap an annotation in part.
--
-- reads: torch.events, torch.inferred_helpers, torch.kinds
CREATE VIEW torch.ranges AS
WITH layers AS (
    SELECT
        kind_id,
        unnest(CASE
            WHEN is_backward THEN ['operator', 'backward']
            WHEN role IN ('operator', 'collective') THEN [role]
            WHEN role IN ('module', 'annotation') THEN ['scope']
            WHEN user_source IS NOT NULL THEN ['source']
        END)::ENUM('operator', 'backward', 'collective', 'scope', 'source') AS layer
    FROM torch.kinds
)

SELECT
    coalesce(t.main_line_id, e.line_id) AS thread_id,
    l.layer,
    e.event_id AS id,
    kind_id AS kind,
    e.start_ps,
    e.end_ps,
    FALSE AS hides_inner
FROM torch.events AS e
INNER JOIN layers AS l USING (kind_id)
LEFT JOIN torch.inferred_helpers AS t ON e.line_id = t.line_id
WHERE e.end_ps > e.start_ps;
