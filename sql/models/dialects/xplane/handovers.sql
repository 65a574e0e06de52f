-- One row per event that consumes what an earlier one produced.
--
-- reads: raw.events, xplane.kinds
-- when: FROM xplane.kinds WHERE platform = 'host' AND consumer_type IS NOT NULL
INSERT INTO contract.handovers BY NAME
WITH linked AS MATERIALIZED (
    SELECT
        k.host_id,
        k.producer_type,
        k.consumer_type,
        e.line_id,
        e.start_ps,
        e.duration_ps,
        e.producer_id,
        e.consumer_id
    FROM raw.events AS e
    INNER JOIN xplane.kinds AS k USING (kind_id)
    WHERE
        k.platform = 'host' AND NOT regexp_matches(k.name, '^(end: |ThreadpoolListener)')
        AND (k.producer_type IS NOT NULL OR k.consumer_type IS NOT NULL)
)

SELECT
    c.line_id,
    c.consumer_type AS channel,
    c.start_ps,
    c.start_ps + c.duration_ps AS end_ps,
    arg_min(p.line_id, p.start_ps) AS from_line_id,
    min(p.start_ps) AS from_ps
FROM linked AS c
INNER JOIN linked AS p
    ON c.host_id = p.host_id
        AND c.consumer_type = p.producer_type
        AND c.consumer_id = p.producer_id
WHERE p.start_ps <= c.start_ps
GROUP BY ALL;
