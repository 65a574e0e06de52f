-- One row per event, with its role.
--
-- reads: raw.events, torch.kinds
CREATE VIEW torch.events AS
SELECT
    e.event_id,
    e.line_id,
    kind_id,
    k.host_id,
    k.plane_id,
    k.role,
    e.correlation_id,
    e.start_ps,
    e.start_ps + e.duration_ps AS end_ps
FROM raw.events AS e
INNER JOIN torch.kinds AS k USING (kind_id);
