-- Helpers for the models that follow.

-- Ids arrive signed or unsigned, and TPU program ids exceed 2^63.
CREATE MACRO as_id(digits) AS
(try_cast(digits AS hugeint) & 18446744073709551615::hugeint)::ubigint;

-- A key for a launch, which may be known only by several numbers together.
CREATE MACRO launch_key(device, program, number) AS (
    hash(hash(device, program), number) >> 1
)::bigint;

CREATE MACRO is_collective(opcode) AS regexp_matches(
    opcode, '^(all-(reduce|gather|to-all)|reduce-scatter|collective-|ragged-all-to-all|send|recv)'
);

-- The path of a JAX op without its transformations and outermost function:
-- jit(step)/jit(main)/transpose(jvp(mlp))/dot_general becomes mlp/dot_general.
CREATE MACRO unwrapped(op_path) AS regexp_replace(
    op_path, '\b(?:jvp|transpose|vmap|linearize)\(((?:[^()]|\([^()]*\))*)\)', '\1', 'g'
);

CREATE MACRO path_parts(op_name) AS list_filter(
    string_split(
        regexp_replace(
            unwrapped(unwrapped(unwrapped(split_part(op_name, ';', 1)))),
            '^(p?jit|pmap)\([^/]*\)/|\bjit\(main\)/|^gradient(_tape|s)/|\b(while/)(?:body|cond)/',
            '\3',
            'g'
        ),
        '/'
    ),
    LAMBDA part: part NOT IN ('', 'checkpoint', 'rematted_computation', 'closed_call')
);

-- The backward pass of a checkpoint names its scope twice.
CREATE MACRO without_repeats(parts) AS list_select(parts, list_filter(
    generate_series(1, len(parts)), LAMBDA i: i = 1 OR i = len(parts) OR parts[i] <> parts[i - 1]
));

CREATE MACRO phase_of(op_name) AS CASE
    WHEN contains(op_name, 'rematted_computation') THEN 'remat'
    WHEN regexp_matches(op_name, '\btranspose\(|(^|/)gradient(_tape|s)/') THEN 'backward'
    ELSE 'forward'
END;
