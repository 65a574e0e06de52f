-- The rows of a diff, each with its evidence in words.
--
-- reads: _idle_phrases, _row_causes
CREATE MACRO _row_details(base, run) AS TABLE
    -- Text is slow to make, so each pair of texts is made only for the causes that show it.
    WITH worded AS (
        SELECT
            *,
            list_transform(
                CASE WHEN cause IN ('calls', 'fusion') THEN [base_calls, new_calls] END,
                LAMBDA calls: regexp_replace(
                    CASE
                        WHEN calls < 0.25 THEN cast(cast(calls AS decimal(24, 6)) AS varchar)
                        ELSE cast(cast(coalesce(calls, 0) AS decimal(24, 2)) AS varchar)
                    END,
                    '\.?0+$', ''
                )
            ) AS counts,
            list_transform(
                CASE WHEN cause IN ('dtype', 'shape') THEN [base_operands, new_operands] END,
                LAMBDA operands: regexp_extract(operands, '^([^ ]+ ){0,3}[^ ]*[^ ,]')
            ) AS first_operands,
            list_transform(
                CASE WHEN cause = 'collective' THEN [base_bytes, new_bytes] END,
                LAMBDA bytes: CASE
                    WHEN bytes >= 1e9
                        THEN cast(cast(bytes / 1e9 AS decimal(24, 2)) AS varchar) || ' GB'
                    WHEN bytes >= 1e6
                        THEN cast(cast(bytes / 1e6 AS decimal(24, 2)) AS varchar) || ' MB'
                    WHEN bytes >= 1e4 THEN cast(cast(bytes / 1e3 AS bigint) AS varchar) || ' kB'
                    ELSE cast(cast(bytes AS bigint) AS varchar) || ' B'
                END
            ) AS sizes,
            list_transform(
                CASE
                    WHEN cause = 'wait' THEN [
                            base_wait_us, new_wait_us, base_us - base_wait_us, new_us - new_wait_us
                        ]
                END,
                LAMBDA us: CASE
                    WHEN us >= 1e3 THEN cast(cast(us / 1e3 AS decimal(24, 2)) AS varchar) || ' ms'
                    ELSE cast(cast(us AS bigint) AS varchar) || ' µs'
                END
            ) AS times
        FROM _row_causes(base, run)
    )

    SELECT
        j.* EXCLUDE (counts, first_operands, sizes, times),
        CASE
            WHEN j.cause = 'compile' THEN 'the host compiles or loads kernels in these steps'
            WHEN j.are_different THEN 'the runs are different programs'
            WHEN NOT j.is_op AND j.cause IS NOT NULL
                THEN 'the host ' || coalesce(p.before_name || j.idle_name, p.phrase)
            WHEN NOT j.is_op AND j.name = 'IDLE' THEN 'no one cause is known to hold most of it'
            WHEN NOT j.is_op THEN 'this time is in no op of a step'
            WHEN j.cause = 'collective'
                THEN concat_ws(
                        ' ',
                        CASE WHEN j.base_us IS NULL THEN 'none' ELSE j.collective END,
                        'of ' || j.sizes[1],
                        'among ' || cast(j.base_group_size AS varchar),
                        '→',
                        CASE WHEN j.new_us IS NULL THEN 'none' ELSE j.collective END,
                        'of ' || j.sizes[2],
                        'among ' || cast(j.new_group_size AS varchar)
                    )
            WHEN j.cause = 'wait'
                THEN concat(
                        'waiting ', j.times[1], ' → ', j.times[2],
                        CASE
                            WHEN j.wait_cause = 'compute' THEN ' for a device that computes longer'
                            ELSE
                                ' for a host that '
                                || coalesce(p.before_name || j.wait_name, p.phrase)
                        END,
                        '; transfer ', j.times[3], ' → ', j.times[4]
                    )
            WHEN j.cause IN ('dtype', 'shape')
                THEN CASE
                        WHEN j.base_shape <> j.new_shape THEN j.base_shape || ' → ' || j.new_shape
                        WHEN j.first_operands[1] <> j.first_operands[2]
                            THEN j.first_operands[1] || ' → ' || j.first_operands[2]
                        ELSE j.base_operands || ' → ' || j.new_operands
                    END || CASE
                        WHEN j.cause = 'shape' AND abs(j.flops_ratio - 1) > 0.05
                            THEN ', '
                                || cast(
                                    cast(least(j.flops_ratio, 1e20) AS decimal(24, 2)) AS varchar
                                )
                                || ' times the FLOPs'
                        ELSE ''
                    END
            WHEN j.cause = 'calls' THEN j.counts[1] || ' → ' || j.counts[2] || ' executions'
            WHEN j.cause = 'fusion'
                THEN j.counts[1] || ' → ' || j.counts[2] || ' executions, of up to '
                    || cast(j.base_members AS varchar) || ' → ' || cast(j.new_members AS varchar)
                    || ' fused ops'
            WHEN j.cause = 'speed' THEN 'the same work'
            WHEN j.matched_by = 'class' THEN 'its kernels in graphs are known only by name'
            WHEN j.names_differ THEN 'the runs name their ops differently'
            WHEN j.collective IS NOT NULL AND j.base_wait_us + j.new_wait_us IS NULL
                THEN 'one device alone cannot tell waiting from transfer'
            WHEN j.is_known THEN 'no one cause holds most of it'
            ELSE 'its work is not known'
        END AS detail
    FROM worded AS j
    LEFT JOIN _idle_phrases AS p ON CASE WHEN j.is_op THEN j.wait_cause ELSE j.cause END = p.cause;
