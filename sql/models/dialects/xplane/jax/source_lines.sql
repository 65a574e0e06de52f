-- One row per moment at which a thread enters or leaves an outermost function of the user's.
-- Python's tracer gives file names without folders, so a file counts as the user's only if their
-- ops' source lines name a file like it.
--
-- reads: raw.events, xplane.described_ops, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'host' AND starts_with(name, '$')
INSERT INTO contract.source_lines BY NAME
WITH files AS (
    SELECT
        run_id,
        regexp_extract(user_source, '([^/\\]+):\d+$', 1) AS file_name,
        min(regexp_replace(user_source, ':\d+$', '')) AS path
    FROM xplane.described_ops
    WHERE library_rank(user_source) = 0
    GROUP BY ALL
),

frames AS (
    SELECT
        e.line_id,
        e.start_ps,
        e.start_ps + e.duration_ps AS end_ps,
        f.path || regexp_extract(k.name, ':\d+') AS user_source
    FROM xplane.kinds AS k
    INNER JOIN files AS f
        ON k.run_id = f.run_id AND regexp_extract(k.name, '^\$([^:]+):\d+ ', 1) = f.file_name
    INNER JOIN raw.events AS e USING (kind_id)
    WHERE k.platform = 'host' AND starts_with(k.name, '$') AND e.duration_ps > 0
    QUALIFY coalesce(
            e.start_ps > max(end_ps) OVER (
                PARTITION BY e.line_id ORDER BY e.start_ps ASC, e.duration_ps DESC
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ),
            TRUE
        )
)

SELECT line_id, unnest([start_ps, end_ps]) AS at_ps, unnest([user_source, NULL]) AS user_source
FROM frames;
