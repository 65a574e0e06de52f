-- One row per call that should launch a kernel, and is linked to none.
--
-- reads: torch.devices, torch.events, torch.kinds, torch.launch_calls
-- when: FROM torch.devices WHERE platform = 'gpu'
CREATE TABLE torch.unlinked_calls (
    host_id INTEGER, line_id INTEGER, start_ps BIGINT, end_ps BIGINT
);

INSERT INTO torch.unlinked_calls BY NAME
SELECT host_id, line_id, start_ps, end_ps
FROM torch.events
SEMI JOIN (
    FROM torch.kinds WHERE role = 'call' AND regexp_matches(name, 'Launch\w*Kernel|GraphLaunch')
) USING (kind_id)
ANTI JOIN torch.launch_calls USING (host_id, correlation_id);
