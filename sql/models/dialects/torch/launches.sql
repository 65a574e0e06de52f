-- One row per burst. A kernel whose call was not recorded is one by itself.
--
-- reads: torch.bursts
INSERT INTO contract.launches BY NAME
SELECT launch_id, device_id FROM torch.bursts WHERE begins;
