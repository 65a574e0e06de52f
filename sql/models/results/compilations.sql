-- One row per compilation. A recompilation before the loop is not `is_avoidable`, as it slows no
-- step.
--
-- reads: _hosts, steps.compilations
INSERT INTO _compilations BY NAME
SELECT
    c.* EXCLUDE (host_id, program, is_routine, recurs, is_before_loop),
    h.run_id,
    h.name AS host,
    coalesce(c.is_recompile AND NOT c.is_routine AND NOT c.is_before_loop, FALSE) OR c.recurs
        AS is_avoidable
FROM steps.compilations AS c
INNER JOIN _hosts AS h USING (host_id);
