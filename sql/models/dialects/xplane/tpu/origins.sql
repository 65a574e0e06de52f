-- One row per execution that a host's event is linked to, or shares its run_id with.
--
-- reads: _events, tpu.modules, xplane.lines
INSERT INTO contract.origins BY NAME
WITH origins AS (
    SELECT l.host_id, e.line_id, e.start_ps, e.producer_id, e.execution_id
    FROM _events AS e
    INNER JOIN xplane.lines AS l USING (line_id)
    WHERE l.platform = 'host' AND (e.producer_id IS NOT NULL OR e.execution_id IS NOT NULL)
),

by_link AS (
    SELECT
        o.host_id,
        o.producer_id AS consumer_id,
        arg_min(o.line_id, o.start_ps) AS line_id,
        min(o.start_ps) AS start_ps
    FROM origins AS o
    WHERE o.producer_id IN (SELECT m.consumer_id FROM tpu.modules AS m)
    GROUP BY ALL
),

by_run_id AS (
    SELECT host_id, execution_id, arg_min(line_id, start_ps) AS line_id, min(start_ps) AS start_ps
    FROM origins
    WHERE execution_id IS NOT NULL
    GROUP BY ALL
)

SELECT
    m.launch_id,
    coalesce(by_link.line_id, by_run_id.line_id) AS line_id,
    coalesce(by_link.start_ps, by_run_id.start_ps) AS at_ps
FROM tpu.modules AS m
LEFT JOIN by_link USING (host_id, consumer_id)
LEFT JOIN by_run_id USING (host_id, execution_id)
WHERE at_ps IS NOT NULL;
