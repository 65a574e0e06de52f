-- One row per call stack that a TPU op states, with its innermost line of the user's code. Older
-- profilers list the innermost frame last, and then the op's source is not the first.
--
-- reads: xplane.kinds
-- when: FROM xplane.kinds WHERE name_stats['source_stack'] <> ''
CREATE TABLE tpu.user_stacks (stack VARCHAR, user_source VARCHAR);

INSERT INTO tpu.user_stacks BY NAME
WITH stacks AS (
    SELECT
        name_stats['source_stack'] AS stack,
        min(name_stats['source']) AS source,
        regexp_extract_all(stack, '(?m)^(.+?:\d+)(?::\d+)?$', 1) AS listed
    FROM xplane.kinds
    WHERE stack <> ''
    GROUP BY stack
),

frames AS (
    SELECT
        stack,
        unnest(listed) AS frame,
        generate_subscripts(listed, 1) * if(listed[1] <> source AND listed[-1] = source, -1, 1)
            AS depth
    FROM stacks
)

SELECT stack, arg_min(frame, (library_rank(frame), depth)) AS user_source
FROM frames
WHERE library_rank(frame) IS NOT NULL
GROUP BY stack;
