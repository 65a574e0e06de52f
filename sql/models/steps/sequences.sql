-- One row per main work item of a run without annotated steps, without setup such as autotuning.
--
-- reads: steps.annotated_starts, steps.named_launches, steps.symbols, steps.work_items,
--   timing.devices
CREATE TABLE steps.sequences AS
SELECT
    b.*,
    d.host_id,
    coalesce(b.launch_id IN (FROM steps.named_launches), FALSE) AS is_named,
    row_number() OVER (PARTITION BY device_id ORDER BY b.start_ps, b.end_ps, b.launch_id) - 1
        AS place
FROM steps.work_items AS b
INNER JOIN timing.devices AS d USING (device_id)
ANTI JOIN (FROM steps.symbols WHERE is_setup) USING (symbol_id)
WHERE
    b.is_main AND d.run_id NOT IN (
        SELECT m.run_id FROM timing.devices AS m SEMI JOIN steps.annotated_starts USING (device_id)
    );
