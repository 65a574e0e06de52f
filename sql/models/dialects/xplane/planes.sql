-- One row per plane that has XLA's or TensorFlow's names.
--
-- reads: _planes
-- when: FROM _planes WHERE stats['profiler'] IS NULL
CREATE TABLE xplane.planes AS
FROM _planes
WHERE stats['profiler'] IS NULL;
