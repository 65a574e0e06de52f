-- One row per kind of event on a TPU, which names its instruction and op itself.
--
-- reads: xla.device_kinds, xplane.devices, xplane.kinds
-- when: FROM xplane.devices WHERE platform = 'tpu'
INSERT INTO xla.op_names BY NAME
SELECT
    kind_id,
    coalesce(nullif(k.display_name, ''), k.name) AS hlo_op,
    k.tf_op AS op_string,
    d.program_id IS NOT NULL AND coalesce(k.name_stats['symbol_id'], '0') <> '0' AS is_attributed
FROM xplane.kinds AS k
INNER JOIN xla.device_kinds AS d USING (kind_id)
WHERE k.platform = 'tpu';
