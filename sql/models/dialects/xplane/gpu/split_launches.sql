-- One row per kernel of a program that has no module event. These are split into executions where
-- their sequence restarts: at the earliest kernel that runs once per execution. Such a kernel is
-- outside any loop and, to allow for dropped events, at most half again as frequent as the rarest.
-- Kernels of the same op in one replay of a graph count once.
--
-- reads: gpu.events, xplane.kind_ops
CREATE TABLE gpu.split_launches AS
WITH unlinked AS (
    SELECT e.*, hash(k.program, k.program_id) AS program_key, k.is_entry, k.event_name
    FROM gpu.events AS e
    INNER JOIN xplane.kind_ops AS k USING (kind_id, op_index)
    WHERE e.needs_splitting
),

repeats AS (
    SELECT event_id
    FROM unlinked
    WHERE replay IS NOT NULL
    WINDOW same_op AS (PARTITION BY device_id, replay, op_id ORDER BY start_ps, event_id)
    QUALIFY row_number() OVER same_op > 1
),

kernels AS (
    SELECT
        device_id,
        program_key,
        op_id,
        event_name,
        coalesce(bool_or(is_entry), FALSE) AS is_entry,
        count(*) AS launches,
        min(start_ps) AS first_ps
    FROM unlinked
    ANTI JOIN repeats USING (event_id)
    GROUP BY ALL
),

ranked AS (
    SELECT
        *,
        launches
        <= 1.5 * min(launches) OVER (PARTITION BY device_id, program_key, is_entry) AS is_rare
    FROM kernels
),

anchors AS (
    SELECT device_id, program_key, op_id, event_name, TRUE AS is_anchor
    FROM ranked
    QUALIFY row_number() OVER (
            PARTITION BY device_id, program_key
            ORDER BY is_entry DESC, is_rare DESC, first_ps ASC, op_id ASC
        ) = 1
)

SELECT
    u.event_id,
    launch_key(
        device_id,
        program_key,
        count(a.is_anchor) FILTER (x.event_id IS NULL) OVER (
            PARTITION BY device_id, program_key ORDER BY u.start_ps, u.event_id
            ROWS UNBOUNDED PRECEDING
        )
    ) AS launch_id
FROM unlinked AS u
LEFT JOIN anchors AS a USING (device_id, program_key, op_id, event_name)
LEFT JOIN repeats AS x USING (event_id);
