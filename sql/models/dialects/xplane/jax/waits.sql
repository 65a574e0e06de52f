-- One row per call that waits for an array to be computed.
--
-- reads: jax.kinds, raw.events
-- when: FROM jax.kinds WHERE waits
INSERT INTO contract.waits BY NAME
SELECT line_id, start_ps, start_ps + duration_ps AS end_ps
FROM raw.events
SEMI JOIN (FROM jax.kinds WHERE waits) USING (kind_id);
