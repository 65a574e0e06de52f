-- One row per kernel or copy in a graph. The kernels of one replay share a correlation id.
--
-- reads: graphs.kinds, raw.events
-- when: FROM graphs.kinds WHERE module_id IS NOT NULL
CREATE TABLE graphs.kernels AS
SELECT
    e.event_id,
    kind_id,
    e.line_id,
    k.buffer_key,
    k.kernel_key,
    e.correlation_id AS replay,
    e.start_ps,
    e.start_ps + e.duration_ps AS end_ps,
    e.occurrences IS NOT NULL AS is_aggregate,
    row_number() OVER (namesakes ORDER BY e.start_ps, e.event_id) AS nth,
    count(*) OVER namesakes AS namesakes
FROM raw.events AS e
INNER JOIN (
    SELECT kind_id, buffer_key, hash(buffer_key, kernel) AS kernel_key
    FROM graphs.kinds
    WHERE module_id IS NOT NULL
) AS k USING (kind_id)
WINDOW namesakes AS (PARTITION BY k.kernel_key, e.correlation_id);
