-- One row per architecture, with its peak rate for each type as a multiple of the 16-bit rate. A
-- type without hardware support has the rate of the wider type that it runs as. A word after the
-- architecture marks products with some units slowed down. A TPU does f32 in one 16-bit pass.
CREATE VIEW _architectures AS
SELECT t.*
FROM (
    VALUES
    ('sm60', 1, 1, 1, 0.5, 0.5, 0.25),
    ('sm70', 0.5, 1, 1, 0.125, 0.125, 0.0625),
    ('sm75', 2, 1, 1, 0.125, 0.125, 0.004),
    ('sm75 GeForce', 4, 1, 1, 0.25, 0.25, 0.008),
    ('sm80', 2, 1, 1, 0.5, 0.0625, 0.0625),
    ('sm86', 2, 1, 1, 0.5, 0.25, 0.004),
    ('sm86 A10G', 2, 1, 1, 0.5, 0.5, 0.008),
    ('sm86 GeForce', 4, 1, 1, 0.5, 0.5, 0.008),
    ('sm89', 2, 2, 2, 0.5, 0.25, 0.004),
    ('sm89 L40', 2, 2, 2, 0.5, 0.5, 0.008),
    ('sm89 GeForce', 4, 2, 2, 0.5, 0.5, 0.008),
    ('sm90', 2, 2, 2, 0.5, 0.0677, 0.0677),
    ('sm90 H800', 2, 2, 2, 0.5, 0.0677, 0.001),
    ('sm90 H20', 2, 2, 2, 0.5, 0.297, 0.007),
    ('sm100', 2, 2, 4, 0.5, 0.033, 0.0165),
    ('sm103', 0.066, 2, 6, 0.5, 0.033, 0.0005),
    ('sm120', 2, 2, 4, 0.5, 0.25, 0.004),
    ('sm120 GeForce', 4, 2, 8, 0.5, 0.5, 0.008),
    ('gfx90', 1, 1, 1, 0.25, 0.25, 0.25),
    ('gfx94', 2, 2, 2, 0.5, 0.125, 0.125),
    ('gfx95', 2, 2, 4, 0.5, 0.0625, 0.03125),
    ('TPU v4', 1, 1, 1, 1, 1, 1),
    ('TPU v5', 2, 1, 1, 1, 1, 1),
    ('TPU 7', 1, 2, 2, 1, 1, 1)
) AS t (architecture, rate_int8, rate_fp8, rate_fp4, rate_tf32, rate_f32, rate_f64);
