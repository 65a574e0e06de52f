-- One row per Python frame that is in the user's code, or was called from it, with the innermost
-- such line.
--
-- reads: _hlo_frames
-- when: FROM _hlo_frames
CREATE TABLE xla.user_frames (module_id INTEGER, frame_id INTEGER, user_source VARCHAR);

INSERT INTO xla.user_frames BY NAME
WITH RECURSIVE frames AS MATERIALIZED (
    SELECT module_id, frame_id, parent_id, source, library_rank(source) AS library_rank
    FROM _hlo_frames
),

callers AS (
    SELECT *, 0 AS depth FROM frames
    UNION ALL
    SELECT c.module_id, c.frame_id, f.parent_id, f.source, f.library_rank, c.depth + 1
    FROM callers AS c
    INNER JOIN frames AS f ON c.module_id = f.module_id AND c.parent_id = f.frame_id
    -- A damaged file may hold a cycle.
    WHERE c.library_rank IS DISTINCT FROM 0 AND c.depth < 200
)

SELECT module_id, frame_id, arg_min(source, (library_rank, depth)) AS user_source
FROM callers
WHERE library_rank IS NOT NULL
GROUP BY ALL;
