-- One row per stretch in which a device's ops were not recorded. Without a start and an end, it is
-- not known when any of them ran.
CREATE TABLE contract.blind_spots (lane_id INTEGER, start_ps BIGINT, end_ps BIGINT);
