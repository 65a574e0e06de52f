-- One row per operator with a sequence number. PyTorch gives one to each node of the backward pass,
-- and to each operator that runs while gradients are enabled.
--
-- reads: _event_stats, _stat_names, torch.events, torch.kinds
CREATE TABLE torch.sequence_numbers AS
SELECT
    event_id,
    e.host_id,
    e.line_id,
    e.start_ps,
    e.end_ps,
    k.is_backward,
    s.int_value AS number,
    hash(k.stats['Fwd thread id']) AS thread
FROM _event_stats AS s
INNER JOIN torch.events AS e USING (event_id)
INNER JOIN torch.kinds AS k USING (kind_id)
WHERE
    k.role = 'operator'
    AND s.stat_id IN (SELECT n.stat_id FROM _stat_names AS n WHERE n.name = 'Sequence number');
