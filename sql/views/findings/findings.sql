-- One row per run and thing worth a look. A healthy run has none. The columns after `advice` are
-- the evidence that `message` is made from, and are NULL where a finding has no use for them.
--
-- rank: Position by time_us, most first. Those without a time come last.
-- code: The rule that found it. docs/findings.md lists them.
-- message: The evidence, in a sentence or two.
-- time_us: The time at stake per step and device or, without steps, per device, in µs. Findings may
--   overlap.
-- time_pct: That as a share of a step with its idle time, or of the capture, 0-100.
-- op_name: If the finding is about ops, the one with most of its time.
-- user_source: The line of your own code that made that op, or at which the devices wait.
-- advice: What usually helps. NULL if nothing follows from the capture.
-- cause: A cause of idle time or of lateness. For a slow op: small, unaligned or scatter.
-- name: The call, annotation, function, op, direction, type or memory that it is about.
-- host: The host that it is about, where that matters.
-- device: The straggler's device, unless its whole process is late.
-- late_rank: The straggler's rank.
-- part: The part of step_breakdown that makes slow steps slow, unless that is idle time.
-- occurrences: The number of slow steps, compilations, late devices or copies.
-- out_of: The number of steps that count.
-- spacing: The number of steps from one slow step to the next, if that is always the same.
-- steps: The slow steps.
-- is_as_next_begins: As in slow_steps.
-- each_us: The extra time of each, in µs.
-- each_bytes: The mean size of a copy.
-- shape: The shapes that op_name works on.
-- reached_pct: The share of a roofline or a memory that is reached. For idle time, the share of
--   it that `name` has, 0-100.
--
-- reads: _findings_with_advice, _idle_phrases
CREATE VIEW findings AS
WITH worded AS (
    SELECT
        f.*,
        concat_ws(' ', 'the host', f.host, CASE
            WHEN f.name IS NULL OR p.before_name IS NULL THEN p.phrase
            WHEN f.reached_pct <= 50 AND f.cause = 'dispatch' THEN p.phrase
            WHEN f.reached_pct <= 50 THEN p.phrase || ', above all in ' || f.name
            ELSE p.before_name || f.name
        END) AS host_text,
        p.phrase,
        p.cause <> 'device' AS is_idle,
        cast(f.occurrences AS VARCHAR) AS count_text,
        CASE
            WHEN f.each_us >= 1e6
                THEN cast(cast(f.each_us / 1e6 AS DECIMAL(24, 1)) AS VARCHAR) || ' s'
            WHEN f.each_us >= 1e5 THEN cast(cast(f.each_us / 1e3 AS BIGINT) AS VARCHAR) || ' ms'
            WHEN f.each_us >= 1e3
                THEN cast(cast(f.each_us / 1e3 AS DECIMAL(24, 1)) AS VARCHAR) || ' ms'
            ELSE cast(cast(f.each_us AS BIGINT) AS VARCHAR) || ' µs'
        END AS time_text,
        CASE
            WHEN f.each_bytes >= 1e9
                THEN cast(cast(f.each_bytes / 1e9 AS DECIMAL(24, 2)) AS VARCHAR) || ' GB'
            WHEN f.each_bytes >= 1e4
                THEN cast(cast(f.each_bytes / 1e6 AS DECIMAL(24, 2)) AS VARCHAR) || ' MB'
            ELSE cast(cast(f.each_bytes AS BIGINT) AS VARCHAR) || ' B'
        END AS size_text,
        CASE WHEN array_length(f.steps) > 1 THEN 'steps ' ELSE 'step ' END
        || array_to_string(list_slice(f.steps, 1, 5), ', ')
        || CASE WHEN array_length(f.steps) > 5 THEN ' and more' ELSE '' END
        || CASE WHEN f.is_as_next_begins THEN ', as the next one begins' ELSE '' END AS steps_text
    FROM _findings_with_advice AS f
    LEFT JOIN _idle_phrases AS p ON f.cause = p.cause
)

SELECT
    run_id,
    row_number() OVER (
        PARTITION BY run_id
        ORDER BY round(time_us, 3) DESC NULLS LAST, code ASC, op_name ASC, cause ASC, part ASC
    ) AS rank,
    code,
    CASE code
        WHEN 'mostly_idle'
            THEN 'The devices mostly idle, '
                || CASE WHEN is_idle THEN 'above all while ' ELSE 'though ' END || host_text
        WHEN 'slow_steps'
            THEN concat(
                    count_text, ' of ', cast(out_of AS VARCHAR),
                    CASE WHEN occurrences > 1 THEN ' steps take ' ELSE ' steps takes ' END,
                    time_text, ' longer',
                    ', one in every ' || cast(spacing AS VARCHAR),
                    CASE
                        WHEN is_idle THEN ', while ' || host_text
                        WHEN name IS NOT NULL THEN ', in ' || name
                        WHEN part = 'busy' THEN ', as the devices work longer'
                        ELSE ', in ' || part
                    END,
                    ': ', steps_text
                )
        WHEN 'stall'
            THEN concat(
                    'The devices pause once, for ', time_text, ' in ', steps_text,
                    CASE WHEN is_idle THEN ', while ' || host_text END,
                    '. The step time leaves that step out'
                )
        WHEN 'cold_start'
            THEN 'The devices wait for ' || time_text || ' in all while ' || host_text
                || '. It is done once, and the step time leaves it out'
        WHEN 'recompilation'
            THEN concat(
                    coalesce(name, 'A function'), ' was compiled again: ', count_text,
                    CASE WHEN occurrences > 1 THEN ' compilations' ELSE ' compilation' END,
                    ' during the capture'
                )
        WHEN 'exposed_communication'
            THEN CASE
                    WHEN cause IS NULL THEN 'The devices transfer or wait in collectives'
                    ELSE 'The devices transfer data in collectives'
                END || ', and compute nothing. The longest is ' || op_name
        WHEN 'pipeline_bubble'
            THEN concat(
                    'The devices wait for the other side of a send or a receive, above all in ',
                    op_name,
                    CASE WHEN is_idle THEN '. That side is late while ' || host_text END
                )
        WHEN 'late_in_turn'
            THEN concat(
                    CASE
                        WHEN occurrences > 1
                            THEN count_text || ' devices are late in turn, and the others wait'
                        ELSE 'The devices wait for a late one'
                    END,
                    ', above all in ', op_name,
                    CASE
                        WHEN is_idle THEN '. A device is late while ' || host_text
                        WHEN cause = 'compute' THEN '. The late one computes longer'
                    END
                )
        WHEN 'straggler'
            THEN concat(
                    'The others wait for ', device || ' of ',
                    'rank ' || cast(late_rank AS VARCHAR) || ' on ', host, ', which ',
                    CASE WHEN cause = 'compute' THEN 'computes longer' ELSE 'starts late' END,
                    coalesce(' because of ' || name, ', as it ' || phrase)
                )
        WHEN 'host_transfer'
            THEN concat(
                    'The devices wait for copies: ', count_text, ' of ' || size_text, ' ',
                    coalesce(name, 'between host and device')
                )
        WHEN 'layout_copies'
            THEN 'Arrays are copied or transposed. The longest is '
                || concat(op_name, ', of ' || shape)
        WHEN 'below_roofline'
            THEN op_name || ' runs at ' || cast(cast(reached_pct AS DECIMAL(6, 2)) AS VARCHAR)
                || '% of its roofline'
        WHEN 'wide_matmuls'
            THEN 'Some matmuls are in ' || name || ', though others of the model are narrower. '
                || 'The longest is ' || op_name
        WHEN 'memory_near_capacity'
            THEN name || ' of ' || host || ' peaks at '
                || cast(cast(floor(reached_pct) AS BIGINT) AS VARCHAR) || '% of its memory'
        ELSE 'The devices wait while ' || host_text
    END || '.' AS message,
    time_us, time_pct, op_name, user_source, advice, cause, name, host, device, late_rank, part,
    occurrences, out_of, spacing, steps, is_as_next_begins, each_us, each_bytes, shape, reached_pct
FROM worded;
