-- One row per moment at which a thread's innermost function of the user's changes.
--
-- reads: torch.events, torch.kinds, torch.stretches
INSERT INTO contract.source_lines BY NAME
SELECT s.line_id, s.at_ps, k.user_source
FROM torch.stretches AS s
LEFT JOIN torch.events AS e ON s.event_id = e.event_id
LEFT JOIN torch.kinds AS k ON e.kind_id = k.kind_id
WHERE s.family = 'source' AND s.lasts;
