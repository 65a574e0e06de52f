-- One row per collective whose waiting is known, with the reason for most of it.
--
-- reads: breakdown.waits, timing.collective_times
CREATE TABLE breakdown.op_waits AS
WITH reasons AS (
    SELECT op_id, cause, name, sum(wait_ps) AS reason_ps, sum(took_ps) AS took_ps
    FROM breakdown.waits
    GROUP BY ALL
),

ops AS (
    SELECT
        op_id,
        sum(reason_ps) / nullif(sum(took_ps), 0) AS wait_share,
        if(
            2 * max(reason_ps) > sum(reason_ps),
            arg_max({ 'cause': cause, 'name': name }, reason_ps),
            NULL
        ) AS reason
    FROM reasons
    GROUP BY op_id
)

SELECT
    op_id,
    coalesce(o.wait_share, c.wait_ps / nullif(c.wait_ps + c.transfer_ps, 0)) AS wait_share,
    o.reason.cause AS wait_cause,
    o.reason.name AS wait_name
FROM timing.collective_times AS c
LEFT JOIN ops AS o USING (op_id);
