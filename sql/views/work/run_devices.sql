-- One row per run, with what its capture and its user say of its device. Statistics before version
-- 3 need three corrections. They count one core of a TPU, so only the capture's own peaks fit them.
-- They have half of an MI300's bandwidth. And the architecture must be read from the device kind.
--
-- reads: _runs, _summaries
CREATE VIEW _run_devices AS
WITH stated AS (
    SELECT
        r.run_id,
        coalesce(nullif(r.given_device_kind, ''), s.device_kind) AS device_kind,
        r.given_tflops,
        r.given_bandwidth_gbs,
        r.model_version < 3 AND s.platform = 'tpu' AS counts_one_core,
        s.peak_tflops,
        s.peak_bandwidth_gbs * CASE
            WHEN s.device_kind LIKE 'AMD GPU 9.4%' AND s.peak_bandwidth_gbs < 3200 THEN 2 ELSE 1
        END AS peak_bandwidth_gbs,
        coalesce(
            s.architecture,
            CASE WHEN s.device_kind LIKE 'AMD%' THEN 'gfx' ELSE 'sm' END
            || replace(regexp_extract(s.device_kind, 'GPU (\d+\.\d)', 1), '.', '')
        ) AS architecture,
        s.cores,
        round(s.memory_bytes / 1073741824) AS memory_gib
    FROM _runs AS r
    INNER JOIN _summaries AS s ON r.run_id = s.run_id
)

SELECT
    *,
    concat_ws(' ', device_kind, cast(cores AS VARCHAR), '/', cast(memory_gib AS VARCHAR))
        AS device_key
FROM stated;
