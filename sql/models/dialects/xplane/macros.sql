-- Helpers for the dialects that are written as xplanes.

-- Ids arrive signed or unsigned, and TPU program ids exceed 2^63.
CREATE MACRO as_id(digits) AS
(try_cast(digits AS hugeint) & 18446744073709551615::hugeint)::ubigint;

-- A subprocess's plane, and each of several ranks in one file, has a suffix.
CREATE MACRO is_host_plane(name) AS regexp_matches(name, '^/host:CPU($| )');

-- The collective that an opcode, a category or an instruction's name begins with.
CREATE MACRO collective_in(words) AS nullif(
    regexp_extract(
        words,
        '^(all-(?:reduce|gather|to-all)|reduce-scatter|collective-(?:permute|broadcast)'
        || '|ragged-all-to-all|send|recv)',
        1
    ),
    ''
);

-- The collective that one of JAX's primitives stands for. Instructions are named after them too.
CREATE MACRO collective_for(primitive) AS CASE
    WHEN starts_with(primitive, 'psum_scatter') THEN 'reduce-scatter'
    WHEN regexp_matches(primitive, '^p(sum|max|min|mean)') THEN 'all-reduce'
    WHEN regexp_matches(primitive, '^p(permute|send|recv)') THEN 'collective-permute'
    WHEN starts_with(primitive, 'pbroadcast') THEN 'collective-broadcast'
    ELSE collective_in(replace(primitive, '_', '-'))
END;

-- What a kernel or thunk says of its op, for when its instruction is not known.
CREATE MACRO hinted_op_string(stats, tf_op) AS coalesce(
    nullif(stats['name'], '') || ':',
    nullif(stats['level 0'], ''),
    nullif(split_part(split_part(stats['annotation'], '::', 1), '#', 1), ''),
    if(starts_with(tf_op, 'XlaModule'), NULL, tf_op)
);

-- Whether an instruction may take time, as opposed to naming or regrouping buffers.
CREATE MACRO does_work(opcode) AS opcode NOT IN (
    'parameter', 'constant', 'bitcast', 'tuple', 'get-tuple-element', 'add-dependency',
    'after-all', 'opt-barrier'
);

CREATE MACRO stated_instruction(stats) AS nullif(string_split(stats['hlo_op'], '::')[-1], '');

CREATE MACRO is_elementwise(opcode) AS regexp_full_match(
    opcode,
    'abs|acosh?|add|and|asinh?|atan[2h]|bitcast-convert|cbrt|ceil|clamp|compare'
    || '|complex|convert|cos(h|ine)|count-leading-zeros|divide|erf'
    || '|exponential(-minus-one)?|floor|imag|is-finite|log(-plus-one|istic)?|maximum'
    || '|minimum|multiply|negate|not|or|popcnt|power|real|reduce-precision|remainder'
    || '|round-nearest-.*|r?sqrt|select|shift-.*|sign|sin[eh]|stochastic-convert'
    || '|subtract|tanh?|xor'
);

CREATE MACRO rate_in(stat) AS CASE
    WHEN try_cast(stat AS double) BETWEEN 1e-9 AND 1e20 THEN try_cast(stat AS double)
END;

-- Of one GPU core, in dense 16-bit matmuls. Other architectures are left out, as some of their
-- products run at half the rate.
CREATE MACRO flops_per_cycle(architecture) AS CASE
    WHEN architecture = 'sm60' THEN 256
    WHEN architecture IN ('sm70', 'gfx90') THEN 1024
    WHEN architecture IN ('sm80', 'gfx94') THEN 2048
    WHEN architecture IN ('sm90', 'gfx95') THEN 4096
    WHEN architecture IN ('sm100', 'sm103') THEN 8192
END;

-- The name that a Pallas kernel was given, or else that of the function that calls it.
CREATE MACRO pallas_name(op_name) AS
nullif(regexp_extract(op_name, '([^/()]+)\)*/pallas_call$', 1), '');

-- The class, but NULL for communication and transfer, which only an op's activity may decide.
CREATE MACRO own_work(op_class) AS
list_filter([op_class], LAMBDA each: each NOT IN ('communication', 'transfer'))[1];
