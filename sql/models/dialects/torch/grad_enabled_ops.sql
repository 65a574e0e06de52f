-- One row per outermost operator that ran while gradients were enabled. Inside a node of the
-- backward pass it `recomputes` a checkpoint, unless that node is itself differentiated later, as
-- for a second derivative. If an optimizer's step comes before any backward pass, it is not forward
-- work.
--
-- reads: torch.enclosing_ranges, torch.events, torch.forward_links, torch.kinds,
--   torch.sequence_numbers
CREATE TABLE torch.grad_enabled_ops AS
WITH differentiated AS (
    SELECT s.backward_id
    FROM torch.forward_links AS f
    INNER JOIN torch.enclosing_ranges AS s ON f.forward_id = s.event_id
    INNER JOIN torch.kinds AS k ON s.backward_kind = k.kind_id
    WHERE NOT contains(k.name, 'Checkpoint')
),

later_work AS (
    SELECT e.host_id, e.start_ps, k.is_backward
    FROM torch.events AS e
    INNER JOIN torch.kinds AS k USING (kind_id)
    WHERE k.is_backward OR starts_with(k.label, 'Optimizer.step')
)

SELECT
    n.line_id,
    n.start_ps,
    n.end_ps,
    s.backward_id IS NOT NULL AND s.backward_id NOT IN (FROM differentiated) AS recomputes,
    coalesce(q.is_backward, TRUE) AS is_forward
FROM (
    FROM torch.sequence_numbers
    WHERE NOT is_backward
    QUALIFY coalesce(
            end_ps > max(end_ps) OVER (
                PARTITION BY line_id ORDER BY start_ps ASC, end_ps DESC
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ),
            TRUE
        )
) AS n
INNER JOIN torch.enclosing_ranges AS s USING (event_id)
ASOF LEFT JOIN later_work AS q ON n.host_id = q.host_id AND n.start_ps < q.start_ps;
