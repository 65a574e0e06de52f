-- One row per piece of idle time at which a host that had not waited would still have had a lead.
--
-- reads: idle.lead_changes, idle.waits
-- when: FROM idle.waits
-- sweep: leads(idle.lead_changes)
CREATE TABLE idle.leads (piece_id BIGINT, lead_ps BIGINT, wait_id INTEGER);

INSERT INTO idle.leads SELECT id, lead_ps, wait_id FROM swept;
