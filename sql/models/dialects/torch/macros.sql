-- Helpers for the names and args in a trace of PyTorch's profiler.

-- An element type, as an operator's or a collective's args spell it, in XLA's words.
CREATE MACRO torch_dtype(name) AS CASE lower(replace(name, 'c10::', ''))
    WHEN 'bfloat16' THEN 'bf16'
    WHEN 'half' THEN 'f16'
    WHEN 'float' THEN 'f32'
    WHEN 'double' THEN 'f64'
    WHEN 'complex<float>' THEN 'c64'
    WHEN 'complex<double>' THEN 'c128'
    WHEN 'float4_e2m1fn_x2' THEN 'f4e2m1fn'
    WHEN 'bool' THEN 'pred'
    WHEN 'byte' THEN 'u8'
    WHEN 'unsigned char' THEN 'u8'
    ELSE CASE
            WHEN regexp_matches(name, '(?i)^(signed )?char$') THEN 's8'
            WHEN regexp_matches(name, '(?i)^short') THEN 's16'
            WHEN regexp_matches(name, '(?i)^int$') THEN 's32'
            WHEN regexp_matches(name, '(?i)^(long|__int64)') THEN 's64'
            ELSE 'f8' || nullif(regexp_extract(name, 'Float8_(e\dm\d[a-z]*)$', 1), '')
        END
END;

CREATE MACRO numbers_in(text) AS regexp_extract_all(text, '\d{1,19}')::double[];

CREATE MACRO texts_in(json_list) AS
if(json_valid(json_list), try(json_extract_string(json_list, '$[*]')), NULL);

CREATE MACRO torch_collective(name) AS CASE
    WHEN regexp_matches(name, '(?i)reduce_?scatter') THEN 'reduce-scatter'
    WHEN regexp_matches(name, '(?i)all_?reduce') THEN 'all-reduce'
    WHEN regexp_matches(name, '(?i)all_?gather') THEN 'all-gather'
    WHEN regexp_matches(name, '(?i)all_?to_?all') THEN 'all-to-all'
    WHEN regexp_matches(name, '(?i)broadcast') THEN 'collective-broadcast'
    WHEN regexp_matches(name, '(?i)sendrecv') THEN 'collective-permute'
    WHEN regexp_matches(name, '(?i)(^|:)send') THEN 'send'
    WHEN regexp_matches(name, '(?i)(^|:)recv') THEN 'recv'
END;

-- FILE:LINE of a Python frame, unless it is PyTorch's or Python's own. The profiler strips the
-- folder of each import path, so those are known by their first names.
CREATE MACRO own_frame(frame) AS CASE
    WHEN NOT regexp_matches(
            replace(frame, '\', '/'),
            '^<|(^|/)(torch|triton|numpy|torchinductor_\w+|multiprocessing|concurrent|importlib)/'
            || '|^(asyncio|collections|logging|json|re)/|/lib/python3\.\d+t?/\w+\.py'
            || '|^(threading|contextlib|runpy|functools|typing|queue|enum|copy|abc|os|inspect'
            || '|dataclasses|warnings|selectors|_collections_abc|_weakrefset|weakref)\.py'
        )
        THEN nullif(regexp_replace(regexp_extract(frame, '^.*\(\d+\):'), '\((\d+)\):$', ':\1'), '')
END;
