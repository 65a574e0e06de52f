-- One row per launch that ran during the steps, with the step that it began in. All its time goes
-- to that step, and breakdown.split_ops then moves the part that ran in other steps.
--
-- reads: steps.intervals, timing.launch_times
CREATE TABLE breakdown.launches (
    launch_id BIGINT,
    step_id BIGINT,  -- NULL if it began before the first
    until_ps BIGINT,  -- where that step ends
    crosses_step BOOLEAN,
    is_program BOOLEAN
);

INSERT INTO breakdown.launches BY NAME
SELECT
    l.launch_id,
    if(l.start_ps >= s.start_ps, s.step_id, NULL) AS step_id,
    s.until_ps,
    l.start_ps < s.start_ps OR l.end_ps > s.until_ps AS crosses_step,
    l.program IS NOT NULL AS is_program
FROM timing.launch_times AS l
ASOF INNER JOIN steps.intervals AS s ON l.device_id = s.device_id AND l.start_ps >= s.claims_from_ps
WHERE l.start_ps < s.until_ps AND l.end_ps >= s.start_ps;
