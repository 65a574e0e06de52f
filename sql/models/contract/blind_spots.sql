-- One row per stretch in which a device's ops were not recorded. NULL times mean that none of the
-- device's ops has a known time.
CREATE TABLE contract.blind_spots (lane_id INTEGER, start_ps BIGINT, end_ps BIGINT);
