-- One row per API call that started work on a GPU. A driver's call inside a runtime's may share its
-- correlation id.
--
-- reads: torch.events
CREATE TABLE torch.launch_calls AS
SELECT host_id, correlation_id, event_id, kind_id, line_id, start_ps, end_ps
FROM torch.events
SEMI JOIN (FROM torch.events WHERE role IN ('kernel', 'copy')) USING (host_id, correlation_id)
WHERE role = 'call'
QUALIFY row_number() OVER (PARTITION BY host_id, correlation_id ORDER BY start_ps, event_id) = 1;
