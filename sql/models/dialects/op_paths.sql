-- Takes apart an op name that is a path of scopes, as JAX's and TensorFlow's are.

-- A name without a primitive's parameters, and without the further names that XLA joined to it.
-- XProf cannot split a type off a name that has colons of its own, and leaves one at its end.
CREATE MACRO plain_name(op_name) AS regexp_replace(
    regexp_replace(
        op_name, '\[\s*\w+=(?:[^][]|\[(?:[^][]|\[[^][]*\])*\])*\]($|[;:)])', '\1', 'g'
    ),
    '(.);.*|(:[^;]*):\w*$',
    '\1\2'
);

-- The path up to the op. For ops that XLA combined, named PREFIX/(A:B:C), that is the prefix.
CREATE MACRO folder_of(op_name) AS if(
    regexp_matches(op_name, '(^|/)\(.*:.*\):?$'),
    regexp_replace(op_name, '(^|/)\(.*:.*\):?$', '\1'),
    regexp_replace(op_name, '[^/]*$', '')
);

CREATE MACRO joined_names(op_names) AS
array_to_string(list_transform(op_names[:3], LAMBDA each: plain_name(each)), ' + ')
|| if(len(op_names) > 3, ' + ' || len(op_names) - 3 || ' more', '');

-- A path without its transformations and outermost function:
-- jit(step)/jit(main)/transpose(jvp(mlp))/dot_general becomes mlp/dot_general.
CREATE MACRO unwrapped(op_path) AS regexp_replace(
    op_path, '\b(?:jvp|transpose|vmap|linearize)\(((?:[^()]|\([^()]*\))*)\)', '\1', 'g'
);

CREATE MACRO path_parts(op_name) AS list_filter(
    string_split(
        regexp_replace(
            unwrapped(unwrapped(unwrapped(op_name))),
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

CREATE MACRO common_start(parts, others) AS list_select(parts, list_filter(
    generate_series(1, len(parts)), LAMBDA i: parts[:i] = others[:i]
));

CREATE MACRO phase_of(op_name) AS CASE
    WHEN contains(op_name, 'rematted_computation') THEN 'remat'
    WHEN regexp_matches(op_name, '\btranspose\(|(^|/)gradient(_tape|s)/') THEN 'backward'
    ELSE 'forward'
END;

-- The macros from here on take the result of without_repeats().
CREATE MACRO scope_of(parts) AS
coalesce(nullif(array_to_string(parts[:-2], '/'), ''), '(top level)');

CREATE MACRO phase_suffix(phase) AS if(phase = 'forward', '', ' [' || phase || ']');

-- The key leaves out what a recompilation or another version changes.
CREATE MACRO key_of(op_name, parts, phase) AS
coalesce(nullif(array_to_string(parts, '/'), ''), op_name) || phase_suffix(phase);

-- The macros below take and give the scopes around an op as a folder: a/b/, or nothing.
CREATE MACRO without_parts(folder, pattern) AS
regexp_replace(folder, '(^|/)(?:(?:' || pattern || ')/)+', '\1', 'g');

-- Flax names a scanned or rematerialised module after the transformation.
CREATE MACRO without_control_flow(folder) AS regexp_replace(
    without_parts(folder, 'while|cond/branch_\w+|shard_map|jit\(shmap_body\)|remat2?|core_call'),
    '(^|/)(?:Scan|Checkpoint)+([A-Z]\w*_\d+\b)',
    '\1\2',
    'g'
);

-- A Pallas kernel's name is its innermost scope, and often holds its block sizes.
CREATE MACRO names_block_sizes(parts) AS
parts[-1] = 'pallas_call' AND coalesce(regexp_matches(parts[-2], '\d\D+\d'), FALSE);

CREATE MACRO stable_folder(parts) AS without_control_flow(concat(
    array_to_string(parts[:-3], '/') || if(len(parts) > 2, '/', ''),
    if(
        names_block_sizes(parts),
        regexp_replace(parts[-2], '[-_=]?\d+(x\d+)*(-$)?', '', 'g'),
        parts[-2]
    )
    || '/'
));

CREATE MACRO without_helpers(folder) AS without_parts(folder, '(?:p?jit|pmap)\([^/]*\)');

-- An einsum's formula and a kernel's name identify the op, so they are left out of the layer.
CREATE MACRO layer_of(named_folder, parts) AS coalesce(
    nullif(
        rtrim(
            without_parts(
                if(
                    names_block_sizes(parts),
                    regexp_replace(named_folder, '/[^/]*/$', '/'),
                    named_folder
                ),
                '[^/]*->[^/]*'
            ),
            '/'
        ),
        ''
    ),
    '(top level)'
);

-- Outside any named scope, only the jit(...) helpers tell ops apart, so the key keeps them there.
CREATE MACRO layer_key_of(folder, named_folder, op, phase) AS
if(named_folder = '', folder, named_folder) || op || phase_suffix(phase);
