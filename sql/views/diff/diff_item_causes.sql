-- The items of a diff, each with the cause of its row.
--
-- reads: _diff_items, _row_details
CREATE MACRO _diff_item_causes(base, run) AS TABLE
    WITH ops AS (
        SELECT
            unnest(item_ids) AS item_ids,
            cause,
            { 'us': round(abs(delta_us), 6), 'detail': detail } AS evidence
        FROM _row_details(base, run)
    )

    SELECT i.*, o.cause, o.evidence, coalesce(i.new_us, 0) - coalesce(i.base_us, 0) AS delta_us
    FROM _diff_items(base, run) AS i
    INNER JOIN (SELECT unnest(item_ids) AS item_id, cause, evidence FROM ops) AS o
        ON i.item_id = o.item_id;
