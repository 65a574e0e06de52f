-- Helpers for the dialects that are written as xplanes.

-- Ids arrive signed or unsigned, and TPU program ids exceed 2^63.
CREATE MACRO as_id(digits) AS
(try_cast(digits AS hugeint) & 18446744073709551615::hugeint)::ubigint;

CREATE MACRO is_collective(opcode) AS regexp_matches(
    opcode, '^(all-(reduce|gather|to-all)|reduce-scatter|collective-|ragged-all-to-all|send|recv)'
);

-- What a kernel or thunk says of its op, for when its instruction is not known.
CREATE MACRO hinted_op_string(stats, tf_op) AS coalesce(
    nullif(stats['name'], '') || ':',
    nullif(stats['level 0'], ''),
    if(starts_with(tf_op, 'XlaModule'), NULL, tf_op)
);

CREATE MACRO stated_instruction(stats) AS nullif(string_split(stats['hlo_op'], '::')[-1], '');
