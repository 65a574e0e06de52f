-- One row per path of modules and annotations. PyTorch numbers a class's modules across the whole
-- model, so one more layer renames all the later ones. `layer` numbers them within their parent
-- instead, which is stable.
--
-- reads: torch.scope_events
CREATE TABLE torch.scopes AS
WITH RECURSIVE nodes AS (
    SELECT
        scope_id,
        parent_scope_id,
        label,
        if(is_module, regexp_replace(label, '_\d+$', ''), NULL) AS class_name,
        coalesce(
            class_name || '_' || dense_rank() OVER (
                PARTITION BY run_id, parent_scope_id, class_name ORDER BY length(label), label
            ) - 1,
            label
        ) AS stable_label
    FROM torch.scope_events
    GROUP BY run_id, scope_id, parent_scope_id, label, is_module
    QUALIFY row_number() OVER (PARTITION BY scope_id ORDER BY is_module) = 1
),

walk AS (
    SELECT scope_id, label AS scope, stable_label AS layer FROM nodes WHERE parent_scope_id IS NULL
    UNION ALL
    SELECT n.scope_id, w.scope || '/' || n.label, w.layer || '/' || n.stable_label
    FROM nodes AS n
    INNER JOIN walk AS w ON n.parent_scope_id = w.scope_id
)

SELECT
    scope_id,
    scope,
    nullif(
        rtrim(without_parts(layer || '/', '(?:DistributedDataParallel|OptimizedModule)_\d+'), '/'),
        ''
    ) AS layer
FROM walk;
