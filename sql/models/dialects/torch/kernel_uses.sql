-- One row per kernel and context that it is launched in, with its op. An op is an operator in one
-- scope with one set of shapes. Its collectives and transfers are separate ops, as is a kernel with
-- no operator. An operator with no class is one op per class of its kernels, with a shared
-- `call_id`.
--
-- reads: _event_stats, _stat_names, torch.device_events, torch.kinds, torch.scopes,
--   torch.sequence_numbers, torch.work, torch.wrappers
CREATE TABLE torch.kernel_uses AS
WITH copied AS (
    SELECT s.event_id, s.int_value AS bytes
    FROM _event_stats AS s
    INNER JOIN _stat_names AS n USING (stat_id)
    WHERE n.name = 'bytes' AND s.int_value >= 0
),

used AS (
    SELECT
        use_id, kind_id, call_kind, operator_kind, source_kind, scope_id, is_earlier,
        is_in_model,
        if(role = 'collective', kind_id, collective_kind) AS collective_kind,
        coalesce(phase::VARCHAR, 'forward') AS phase,
        sum(end_ps - start_ps) AS total_ps,
        count(*) AS spans,
        sum(c.bytes) AS copied_bytes
    FROM torch.device_events
    LEFT JOIN copied AS c USING (event_id)
    GROUP BY ALL
),

training AS (
    SELECT k.run_id
    FROM torch.kinds AS k
    WHERE k.is_backward AND k.host_id IN (SELECT n.host_id FROM torch.sequence_numbers AS n)
),

kinds AS MATERIALIZED (
    SELECT
        *,
        torch_collective(stats['Collective name']) AS stated_collective,
        torch_collective(name) AS named_collective
    FROM torch.kinds
    WHERE role IN ('kernel', 'copy', 'operator', 'collective')
),

kernels AS (
    SELECT
        *,
        coalesce(class_of_kernel(name), if(role = 'copy', 'data_movement', NULL)) AS kernel_class,
        short_kernel(name) AS short_name
    FROM kinds
),

-- A separate CTE, as DuckDB would plan a column again at each use in the SELECT that makes it.
transfers AS (
    SELECT
        u.*,
        CASE
            WHEN k.role = 'collective' OR k.role = 'kernel' AND k.kernel_class = 'communication'
                THEN coalesce(
                        k.stated_collective,
                        o.stated_collective,
                        c.named_collective,
                        o.named_collective,
                        collective_of_kernel(k.name),
                        if(k.role = 'collective', k.named_collective, NULL),
                        'collective'
                    )
        END AS collective,
        CASE
            WHEN k.role = 'copy' AND contains(k.name, 'HtoD') THEN 'host to device'
            WHEN k.role = 'copy' AND contains(k.name, 'DtoH') THEN 'device to host'
        END AS direction,
        if(k.stats['dtype'] IS NULL, o.stats, k.stats) AS message,
        o.name AS operator,
        k.run_id,
        k.name AS kernel_name,
        k.role = 'copy' AS is_copy,
        k.kernel_class,
        k.short_name
    FROM used AS u
    INNER JOIN kernels AS k ON u.kind_id = k.kind_id
    LEFT JOIN kinds AS o ON u.operator_kind = o.kind_id
    LEFT JOIN kinds AS c ON u.collective_kind = c.kind_id
),

sized AS (
    SELECT
        m.*,
        message[if(collective IN ('all-gather', 'recv'), 'Out', 'In') || ' msg nelems'] AS elements,
        CASE
            WHEN collective IS NOT NULL THEN coalesce(
                    torch_dtype(message['dtype']) || '[' || try_cast(elements AS UBIGINT) || ']',
                    if(collective = 'all-gather', NULL, announced.operands[1])
                )
        END AS message_shape
    FROM transfers AS m
    LEFT JOIN torch.work AS announced ON m.collective_kind = announced.kind_id
),

joined AS (
    SELECT
        u.* EXCLUDE (
            operator_kind, collective_kind, source_kind, call_kind, operator, kernel_class,
            short_name, message, elements
        ),
        s.scope,
        s.layer,
        source.user_source,
        u.operator_kind IN (FROM torch.wrappers) AS is_wrapper,
        CASE WHEN u.operator IS NULL THEN coalesce(called.name, '') END AS bare_call,
        coalesce(collective, u.operator, u.short_name) AS op_type,
        if(collective IS NULL AND direction IS NULL, w, NULL) AS work,
        CASE
            WHEN collective IS NOT NULL THEN 'communication'
            WHEN direction IS NOT NULL THEN 'transfer'
            ELSE coalesce(w.op_class, nullif(u.kernel_class, 'communication'), 'other')
        END AS op_class,
        CASE
            WHEN u.phase = 'remat' THEN 'recompute'
            WHEN regexp_matches(s.scope, '(^|/)Optimizer\.') THEN 'optimizer'
            WHEN u.phase = 'backward' THEN 'backward'
            WHEN direction IS NOT NULL THEN 'other'
            WHEN u.is_in_model THEN 'forward'
            -- Without operators, only the user's annotations tell the phase.
            WHEN u.operator IS NULL AND regexp_matches(s.scope, '(?i)(^|/)(optim|(for|back)ward)')
                THEN replace(
                        lower(regexp_extract(s.scope, '(?i)^(?:.*/)?(optim|forward|backward)', 1)),
                        'optim',
                        'optimizer'
                    )
            -- Without gradients, all that an operator computes is a forward pass.
            WHEN u.operator IS NOT NULL AND u.run_id NOT IN (FROM training) THEN 'forward'
            ELSE 'other'
        END AS training_phase,
        if(collective IS NULL, NULL, try_cast(message['Group size'] AS INTEGER)) AS group_size,
        nullif(array_to_string(if(collective IS NULL, w.operands, [message_shape]), ', '), '')
            AS operand_shapes
    FROM sized AS u
    LEFT JOIN torch.kinds AS called ON u.call_kind = called.kind_id
    LEFT JOIN torch.kinds AS source ON u.source_kind = source.kind_id
    LEFT JOIN torch.work AS w ON u.operator_kind = w.kind_id
    LEFT JOIN torch.scopes AS s USING (scope_id)
),

called AS (
    SELECT
        *,
        dense_rank() OVER (
            ORDER BY
                run_id, scope, phase, op_type, direction, operand_shapes, work['flops'],
                work['shape'], work['size_key'], group_size, user_source, bare_call, is_wrapper,
                is_earlier, training_phase, if(bare_call IS NULL, NULL, op_class)
        ) AS call_id
    FROM joined
)

SELECT
    *,
    sum(total_ps) OVER (PARTITION BY call_id, op_class) AS class_ps,
    (ops_so_far() + dense_rank() OVER (ORDER BY call_id, op_class))::INTEGER AS op_id
FROM called;
