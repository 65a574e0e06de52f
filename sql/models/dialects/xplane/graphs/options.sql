-- One row per node, with the slots of the instructions that may have launched it: those that fit
-- between the placed nodes around it. A library call may launch several kernels, so it also fits
-- if it is one of those two.
--
-- reads: graphs.placed, graphs.schedule
CREATE TABLE graphs.options AS
WITH open AS (
    SELECT
        *,
        hash(module_id, after_slot, before_slot, class, if(is_compiled, kernel, '')) AS question
    FROM graphs.placed
),

questions AS (
    SELECT
        *,
        unnest(range(
            after_slot + (is_compiled OR class = 'before')::INTEGER,
            before_slot + (NOT is_compiled AND class <> 'after')::INTEGER
        )) AS candidate
    FROM (SELECT DISTINCT ON (question) * FROM open WHERE slot IS NULL)
),

answers AS (
    SELECT q.question, list(s.slot ORDER BY s.slot) AS slots
    FROM questions AS q
    INNER JOIN graphs.schedule AS s ON q.module_id = s.module_id AND q.candidate = s.slot
    WHERE NOT s.only_lends AND may_launch(s, q)
    GROUP BY q.question
)

SELECT
    n.module_id,
    n.kernel_key,
    n.nth,
    n.namesakes,
    if(n.slot IS NULL, coalesce(a.slots, []), [n.slot]) AS slots
FROM open AS n
LEFT JOIN answers AS a USING (question);
