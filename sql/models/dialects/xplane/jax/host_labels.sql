-- One row per kind of event that is a host op.
--
-- reads: jax.annotation_kinds, jax.kinds
INSERT INTO xplane.host_labels BY NAME
SELECT
    kind_id,
    0 AS op_index,
    if(op_type = 'sync', regexp_replace(name, '^\$\S* (.*\.)?', ''), name) AS op_string,
    if(op_type IN ('step', 'maybe annotation'), 'annotation', op_type) AS given_type,
    if(op_type IN ('step', 'callback'), NULL, given_type) AS activity,
    FALSE AS must_parse
FROM jax.kinds
WHERE op_type <> 'maybe annotation' OR kind_id IN (FROM jax.annotation_kinds);
