-- One row per call of a module and per annotation, with an id for its path. A path stops growing at
-- a depth of 64, which only annotations that are never closed reach.
--
-- reads: torch.kinds, torch.parents
CREATE TABLE torch.scope_events AS
WITH RECURSIVE nested AS MATERIALIZED (
    SELECT event_id, s.parent_id, s.start_ps, k.run_id, k.label, k.role = 'module' AS is_module
    FROM torch.parents AS s
    INNER JOIN torch.kinds AS k USING (kind_id)
    WHERE k.role <> 'operator'
),

walk AS (
    SELECT *, NULL::UBIGINT AS parent_scope_id, hash(run_id || '/' || label) AS scope_id, 1 AS depth
    FROM nested
    WHERE parent_id IS NULL
    UNION ALL
    SELECT n.*, w.scope_id, hash(w.scope_id || '/' || n.label), w.depth + 1
    FROM nested AS n
    INNER JOIN walk AS w ON n.parent_id = w.event_id
    WHERE w.depth < 64
)

SELECT
    *,
    -- A checkpoint calls a module again from the backward pass, without the modules around it.
    arg_min(scope_id, (start_ps, event_id)) OVER (PARTITION BY run_id, label) AS first_scope_id
FROM walk;
