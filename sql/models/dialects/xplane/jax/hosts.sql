-- One row per host that ran JAX. XProf's rule for host ops is TensorFlow's, and finds no real ops
-- on these.
--
-- reads: _hlo_programs, _planes, xplane.kinds
CREATE TABLE jax.hosts AS
SELECT host_id
FROM xplane.kinds
WHERE starts_with(name, 'PjitFunction(') OR regexp_matches(stats['hlo_module'], '^(jit|pmap)_')
UNION
SELECT host_id FROM _hlo_programs WHERE regexp_matches(name, '^(jit|pmap)_')
UNION
SELECT host_id FROM _planes WHERE stats['jax_version'] IS NOT NULL;
