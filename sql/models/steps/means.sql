-- One row per run and basis, with its mean steady step.
--
-- reads: steps.any_steps
CREATE TABLE steps.means AS
SELECT
    run_id,
    basis,
    min(name) AS name,
    count(*) FILTER (status = 'steady') AS device_steps,
    count(*) FILTER (status IN ('steady', 'warmup')) AS whole_steps,
    avg(duration_ps) FILTER (status = 'steady') AS mean_ps,
    avg(duration_ps - busy_ps - s.between_ps) FILTER (status = 'steady') AS idle_ps,
    avg(s.between_ps) FILTER (status = 'steady') AS between_ps,
    avg(s.compile_ps) FILTER (status = 'steady') AS compile_ps,
    sum(busy_ps) AS inside_ps
FROM steps.any_steps AS s
GROUP BY run_id, basis;
