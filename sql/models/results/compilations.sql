-- One row per compilation.
--
-- reads: _hosts, steps.compilations
INSERT INTO _compilations BY NAME
SELECT c.* EXCLUDE (host_id, program, is_routine, recurs), h.run_id, h.name AS host
FROM steps.compilations AS c
INNER JOIN _hosts AS h USING (host_id);
