-- One row per kind of thing that a host thread does. Each nests in one of five layers: range,
-- operator, call, interruption or source line. A dispatch that holds a compilation counts as an
-- interruption from start to end, as it also traces and lowers.
--
-- reads: contract.interruptions, contract.ops, contract.source_lines
CREATE TABLE idle.activities AS
WITH ops AS (
    SELECT
        op_id,
        activity,
        if(activity IN ('operator', 'function'), op_type, op_name) AS name,
        unnest(if(activity = 'dispatch', [FALSE, TRUE], [FALSE])) AS holds_compilation
    FROM contract.ops
    WHERE side = 'host' AND activity IS NOT NULL
),

activities AS (
    SELECT
        *,
        CASE
            WHEN holds_compilation THEN 'compile'
            WHEN activity = 'function' THEN 'operator'
            WHEN activity = 'framework annotation' THEN 'annotation'
            ELSE activity
        END AS cause,
        CASE
            WHEN cause = 'compile' THEN 'interruption'
            WHEN cause = 'annotation' OR activity = 'function' THEN 'range'
            WHEN cause = 'operator' THEN 'operator'
            ELSE 'call'
        END AS layer
    FROM ops
    UNION ALL BY NAME
    SELECT DISTINCT cause, name, 'interruption' AS layer FROM contract.interruptions
    UNION ALL BY NAME
    SELECT DISTINCT nullif(user_source, '') AS name, 'source' AS layer FROM contract.source_lines
)

SELECT
    * REPLACE (layer::ENUM('range', 'operator', 'call', 'interruption', 'source') AS layer),
    (row_number() OVER ())::INTEGER AS kind,
    op_id IS NOT NULL AND cause = 'compile' AS compiles_program
FROM activities;
