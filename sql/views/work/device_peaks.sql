-- One row per kind of device that is a known product, with its published peaks. If a name fits
-- several products, cores and memory decide, and a figure on which they still differ is NULL. A
-- slice of a GPU gets its share of the peaks, by its cores and its memory.
--
-- reads: _published_devices, _run_devices
CREATE VIEW _device_peaks AS
WITH kinds AS (
    SELECT
        *,
        trim(regexp_replace(
            regexp_replace(lower(device_kind), '[^a-z0-9.]+', ' ', 'g'),
            '\b(nvidia|tesla|geforce|amd|instinct|[vh]f|oam|mig .*)\b ?', '', 'g'
        )) AS name,
        try_cast(regexp_extract(lower(device_kind), 'mig \d+g\.(\d+)gb', 1) AS DOUBLE) AS slice_gib
    FROM (SELECT DISTINCT device_key, device_kind, cores, memory_gib FROM _run_devices) AS d
),

candidates AS (
    SELECT
        k.device_key,
        p.architecture,
        CASE
            WHEN k.slice_gib IS NOT NULL AND k.cores < p.cores THEN k.cores / p.cores
            WHEN k.slice_gib < 0.9 * p.memory_gib THEN NULL
            -- AMD's partitions keep the product's name.
            WHEN starts_with(p.architecture, 'gfx') AND p.cores % k.cores = 0 THEN k.cores / p.cores
            ELSE 1
        END AS share,
        p.tflops,
        p.bandwidth_gbs * coalesce(round(8 * k.slice_gib / p.memory_gib) / 8, 1) AS bandwidth_gbs,
        k.slice_gib,
        CASE WHEN k.cores = p.cores THEN 2 ELSE 0 END
        + CASE WHEN abs(k.memory_gib / p.memory_gib - 1) < 0.1 THEN 1 ELSE 0 END AS fit
    FROM kinds AS k
    INNER JOIN _published_devices AS p ON regexp_matches(k.name, '^(' || p.names || ')$')
    QUALIFY fit = max(fit) OVER (PARTITION BY k.device_key)
)

SELECT
    device_key,
    min(architecture) AS architecture,
    CASE WHEN min(tflops) = max(tflops) THEN min(tflops * share) END AS tflops,
    CASE
        WHEN min(bandwidth_gbs) = max(bandwidth_gbs) AND (count(slice_gib) > 0 OR min(share) = 1)
            THEN min(bandwidth_gbs)
    END AS bandwidth_gbs
FROM candidates
GROUP BY device_key;
