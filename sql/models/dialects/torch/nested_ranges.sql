-- One row per range whose parent is needed: a scope, or an operator on a host that has no GPU.
--
-- reads: torch.devices, torch.kinds, torch.ranges
CREATE VIEW torch.nested_ranges AS
FROM torch.ranges
WHERE kind IN (
        SELECT k.kind_id
        FROM torch.kinds AS k
        WHERE
            k.role IN ('module', 'annotation')
            OR k.role = 'operator' AND k.plane_id IN (SELECT d.plane_id FROM torch.devices AS d)
    ) AND layer IN ('scope', 'operator');
