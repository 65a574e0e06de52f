-- The items of a diff, each with the row that its name or its fusion puts it in. Rows are matched
-- only inside an arena: one program, and its computing or one kind of its collectives.
CREATE MACRO _matched_ops(base, run) AS TABLE
    WITH programs AS (
        SELECT
            *,
            -- Namesakes without a partner are taken together.
            CASE WHEN matched_by IS NULL THEN program ELSE cast(pair_key AS varchar) END AS owner,
            min(is_new) OVER () <> max(is_new) OVER () AS both_have_programs
        FROM _program_pairs(base, run)
    ),

    items AS (
        SELECT
            i.*,
            CASE WHEN p.matched_by IS NOT NULL THEN p.inputs END AS inputs,
            concat_ws(
                '/',
                CASE WHEN NOT i.is_op THEN '(no op)' WHEN p.both_have_programs THEN p.owner END,
                coalesce(i.collective, '')
            ) AS arena
        FROM _diff_items(base, run) AS i
        LEFT JOIN programs AS p
            ON i.is_new = p.is_new AND i.program = p.program AND i.program_number = p.program_number
    ),

    keys AS (
        SELECT arena, layer_key, sum(base_us) AS base_us, sum(new_us) AS new_us
        FROM items
        GROUP BY arena, layer_key
    ),

    members AS (
        SELECT is_new, arena, layer_key, time_us, unnest(member_keys) AS member_key FROM items
    ),

    -- An op that only one run has joins the fusion that holds it in the other.
    holders AS (
        SELECT k.arena, k.layer_key, m.layer_key AS holder_key
        FROM keys AS k
        INNER JOIN members AS m
            ON k.arena = m.arena AND k.layer_key = m.member_key AND k.layer_key <> m.layer_key
        WHERE CASE WHEN m.is_new THEN k.new_us ELSE k.base_us END IS NULL
        QUALIFY row_number() OVER (
                PARTITION BY k.arena, k.layer_key ORDER BY m.time_us DESC, m.layer_key ASC
            ) = 1
    )

    SELECT
        i.*,
        CASE
            WHEN next_holder.holder_key = i.layer_key THEN least(i.layer_key, h.holder_key)
            ELSE coalesce(next_holder.holder_key, h.holder_key, i.layer_key)
        END AS row_key
    FROM items AS i
    LEFT JOIN holders AS h ON i.arena = h.arena AND i.layer_key = h.layer_key
    LEFT JOIN holders AS next_holder
        ON h.arena = next_holder.arena AND h.holder_key = next_holder.layer_key;
