-- One row per name of an op or of a fusion's member, taken apart.
--
-- reads: xplane.described_ops
CREATE TABLE xplane.paths AS
WITH names AS (
    SELECT op_name, collective, is_path FROM xplane.described_ops
    UNION
    SELECT unnest(member_op_names), NULL, TRUE FROM xplane.described_ops
),

-- A collective that XLA added bears the name of the op that it serves.
renamed AS (
    SELECT
        *,
        if(is_path, plain_name(op_name), op_name) AS plain,
        if(collective IS NULL, '', folder_of(plain)) AS folder,
        collective IS NOT NULL
        AND NOT (is_path AND collective_for(plain[length(folder) + 1:]) IS NOT NULL) AS is_misnamed,
        if(is_misnamed, folder || collective, plain) AS display_name
    FROM names
),

split AS (
    SELECT *, path_parts(display_name) AS parts, phase_of(plain) AS phase FROM renamed
),

-- Separate CTEs, as DuckDB would plan a column again at each use in the SELECT that makes it.
listed AS (SELECT *, without_repeats(parts) AS path_list FROM split),

stabilised AS (SELECT *, stable_folder(path_list) AS stable FROM listed),

named AS (SELECT *, without_helpers(stable) AS named_folder FROM stabilised),

layered AS (SELECT *, layer_of(named_folder, path_list) AS layer FROM named)

SELECT
    op_name,
    collective,
    is_path,
    phase,
    nullif(display_name, op_name) AS better_name,
    CASE
        WHEN is_misnamed THEN collective
        WHEN better_name IS NOT NULL THEN regexp_extract(display_name, '([^/[]*)[^/]*$', 1)
    END AS better_type,
    scope_of(path_list) AS scope,
    key_of(display_name, path_list, phase) AS op_key,
    path_list,
    layer,
    if(
        collective IS NULL,
        layer_key_of(stable, named_folder, coalesce(path_list[-1], display_name), phase),
        concat_ws('/', nullif(layer, '(top level)'), collective) || phase_suffix(phase)
    ) AS layer_key
FROM layered;
