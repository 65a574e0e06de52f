-- One row per main beat of a run without annotated steps, less those that only prepare its loop.
--
-- reads: steps.beats, steps.marked_cuts, steps.named_launches, steps.symbols, timing.devices
CREATE TABLE steps.sequences AS
SELECT
    b.*,
    d.host_id,
    coalesce(b.launch_id IN (FROM steps.named_launches), FALSE) AS is_named,
    row_number() OVER (PARTITION BY device_id ORDER BY b.start_ps, b.end_ps, b.launch_id) - 1
        AS place
FROM steps.beats AS b
INNER JOIN timing.devices AS d USING (device_id)
ANTI JOIN (FROM steps.symbols WHERE prepares) USING (symbol_id)
WHERE
    b.is_main AND d.run_id NOT IN (
        SELECT m.run_id FROM timing.devices AS m SEMI JOIN steps.marked_cuts USING (device_id)
    );
