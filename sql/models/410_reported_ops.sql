-- when: reported

-- Ops that came without a timeline ran one after another, so their wall time is their self time.
INSERT INTO op_totals BY NAME
SELECT
    1000000000 + row_number() OVER (ORDER BY side, op_name, op_type) AS op_id,
    run_id,
    side,
    'op' AS kind,
    op_name,
    op_type,
    op_type AS category,
    FALSE AS is_recovered,
    FALSE AS is_nameless,
    string_agg(DISTINCT shape, ' | ' ORDER BY shape) AS shape,
    min(source) AS source,
    sum(occurrences) AS occurrences,
    sum(total_ps) AS total_ps,
    sum(self_ps) AS self_ps,
    sum(self_ps) AS wall_ps,
    min(total_ps // nullif(occurrences, 0)) AS min_ps,
    max(total_ps // nullif(occurrences, 0)) AS max_ps
FROM _reported_ops
WHERE NOT (op_name = 'IDLE' AND op_type = 'IDLE')
GROUP BY run_id, side, op_name, op_type;
