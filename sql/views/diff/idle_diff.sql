-- One row per cause of the idle time of two runs. The rows add up to the rows IDLE and
-- (compilation) of the other diffs. Without steps they are totals over the devices.
--
-- cause: As in idle_causes.
-- name: The annotation, call or operator.
-- base_us: Idle time per step and device in the first run, in µs.
-- new_us: The same in the second run, in µs.
-- detail: The cause in words.
-- user_source: As in idle_causes.
--
-- reads: _idle_phrases, _runs, idle_causes, run_diff
CREATE MACRO idle_diff(base, run) AS TABLE
    WITH causes AS (
        SELECT
            i.cause,
            CASE WHEN i.cause NOT IN ('dispatch', 'compile') THEN i.name END AS name,
            i.name AS any_name,
            i.user_source,
            i.run_id = h.base_run_id AS is_base,
            i.run_id = h.new_run_id AS is_new,
            CASE h.basis WHEN 'capture' THEN i.idle_us ELSE i.per_step_us END AS idle_us
        FROM run_diff(base, run) AS h
        INNER JOIN idle_causes AS i ON i.run_id IN (h.base_run_id, h.new_run_id)
        INNER JOIN _runs AS b ON h.base_run_id = b.run_id
        INNER JOIN _runs AS n ON h.new_run_id = n.run_id
        WHERE b.model_version > 1 AND n.model_version > 1
    ),

    sums AS (
        SELECT
            cause,
            name,
            sum(CASE WHEN is_base THEN idle_us ELSE 0 END) AS base_us,
            sum(CASE WHEN is_new THEN idle_us ELSE 0 END) AS new_us,
            max({ 'us': idle_us, 'name': any_name, 'user_source': user_source }) AS longest
        FROM causes
        WHERE idle_us > 0
        GROUP BY cause, name
    )

    SELECT
        s.cause,
        s.name,
        s.base_us,
        s.new_us,
        s.new_us - s.base_us AS delta_us,
        'the host ' || coalesce(p.before_name || s.longest.name, p.phrase) AS detail,
        s.longest.user_source
    FROM sums AS s
    INNER JOIN _idle_phrases AS p ON s.cause = p.cause;
