-- One row per step and op, with the time that it gains or loses when the spans in
-- breakdown.spans_to_split are divided among the steps that they ran in.
--
-- reads: breakdown.concurrency, breakdown.spans_to_split, steps.intervals
-- when: FROM breakdown.spans_to_split
CREATE TABLE breakdown.split_ops (step_id BIGINT, op_id INTEGER, self_ps BIGINT, wall_ps BIGINT);

INSERT INTO breakdown.split_ops BY NAME
WITH reached AS (
    SELECT l.*, unnest(generate_series(a.step_id, z.step_id)) AS step_id
    FROM breakdown.spans_to_split AS l
    ASOF INNER JOIN steps.intervals AS a
        ON l.device_id = a.device_id AND l.start_ps >= a.claims_from_ps
    ASOF INNER JOIN steps.intervals AS z
        ON l.device_id = z.device_id AND l.end_ps > z.claims_from_ps
),

edges AS (
    SELECT
        step_id,
        r.device_id,
        r.op_id,
        unnest([greatest(r.start_ps, s.start_ps), least(r.end_ps, s.until_ps)]) AS at_ps,
        unnest([-r.sign, r.sign]) AS sign
    FROM reached AS r
    INNER JOIN steps.intervals AS s USING (step_id)
    WHERE r.end_ps > s.start_ps AND r.start_ps < s.until_ps
    UNION ALL
    SELECT assigned_step_id, device_id, op_id, unnest([start_ps, end_ps]), unnest([sign, -sign])
    FROM breakdown.spans_to_split
    WHERE assigned_step_id IS NOT NULL
)

SELECT
    e.step_id,
    e.op_id,
    sum(e.sign * e.at_ps) AS self_ps,
    sum(e.sign * (
        e.at_ps
        - coalesce(o.lost_ps + loss_to_others(time_in(e.at_ps, o.start_ps, o.end_ps), o.ops), 0)
    )) AS wall_ps
FROM edges AS e
ASOF LEFT JOIN breakdown.concurrency AS o ON e.device_id = o.device_id AND e.at_ps >= o.start_ps
GROUP BY ALL;
