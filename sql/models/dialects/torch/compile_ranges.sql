-- One row per outermost range of torch.compile. One that `traces` a function starts a compilation.
-- The others tune a kernel, or finish an earlier compilation, as for the backward pass.
--
-- reads: torch.events, torch.kinds
-- when: FROM torch.kinds WHERE compiles
CREATE TABLE torch.compile_ranges (
    host_id INTEGER, line_id INTEGER, start_ps BIGINT, end_ps BIGINT, traces BOOLEAN
);

INSERT INTO torch.compile_ranges BY NAME
SELECT
    e.host_id,
    e.line_id,
    e.start_ps,
    e.end_ps,
    regexp_matches(k.name, '^(_compile\.|entire_frame|dynamo$)') AS traces
FROM torch.events AS e
INNER JOIN (FROM torch.kinds WHERE compiles) AS k USING (kind_id)
QUALIFY coalesce(
        e.end_ps > max(e.end_ps) OVER (
            PARTITION BY e.host_id ORDER BY e.start_ps ASC, e.end_ps DESC
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ),
        TRUE
    );
