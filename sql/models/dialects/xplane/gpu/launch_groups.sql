-- One row per launch, with the earliest host call of its kernels.
--
-- reads: gpu.launch_events
CREATE TABLE gpu.launch_groups AS
SELECT
    launch_id,
    device_id,
    min(program_id) AS program_id,
    min(module_kind_id) AS module_kind_id,
    min(kind_id) AS kind_id,
    arg_min(origin_line_id, origin_ps) AS origin_line_id,
    min(origin_ps) AS origin_ps
FROM gpu.launch_events
GROUP BY ALL;
