-- One row per piece of idle time that a host could have avoided by not waiting for its device
-- earlier, with the lead that it would still have had. See idle.lead_changes.
--
-- reads: idle.lead_changes, idle.waits
-- when: FROM idle.waits
-- sweep: leads(idle.lead_changes)
CREATE TABLE idle.leads (piece_id BIGINT, lead_ps BIGINT, wait_id INTEGER);

INSERT INTO idle.leads SELECT id, lead_ps, wait_id FROM swept;
