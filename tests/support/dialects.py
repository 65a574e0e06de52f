"""Calls that must give the same on DuckDB and on Spark, and awkward rows to try them on."""

ROWS = """(VALUES
    (1, 950.6::DOUBLE, 3, 'jit(f)/mlp.1/dot_2', [3, 1, 2, 1], TIMESTAMP '2024-01-07 10:20:30'),
    (2, 2.5::DOUBLE, -7, ' Gr\u00f6sse a_b\\', [5, NULL], TIMESTAMP '2023-12-31 23:59:59'),
    (3, -0.5::DOUBLE, 10, '', []::INTEGER[], TIMESTAMP '2024-03-01 00:00:01'),
    (4, NULL, NULL, NULL, NULL, NULL),
    (5, 3.5::DOUBLE, 3, 'aAa1', [7], TIMESTAMP '2024-02-29 12:00:00')
) AS t(i, x, n, s, l, d)"""

_PER_ROW = {
    "casts": """
        x::FLOAT::INT; x::BIGINT; try_cast(x AS INT); try_cast(x AS TINYINT); try_cast(s AS INT);
        [x]::INT[]; n::VARCHAR; 950.6::INT
    """,
    "numbers": """
        n // 2; n % 4; round(x); round(x, 1); floor(x)::INT; ceil(x)::INT; abs(x); sign(x)::INT;
        sqrt(i); cbrt(x); exp(n); ln(i); log2(i); pow(x, 2); isnan(x); greatest(x, n); least(x, n);
        coalesce(x, 0); nullif(n, 3); if(n > 0 AND i > 1 OR x < 0, 1, 2);
        CASE WHEN EXISTS (SELECT 1) THEN 1 END
    """,
    "text": r"""
        lower(s); upper(s); length(s); trim(s); rtrim(s, '1'); left(s, 2); left(s, -2);
        right(s, -2); substring(s, 2, 3); substring(s, -3, 2); replace(s, 'a', 'b'); reverse(s);
        repeat(s, 2); lpad(s, 5, '*'); concat(s, 'x'); concat_ws('-', s, 'x'); contains(s, 'a');
        starts_with(s, 'j'); ends_with(s, '1'); strpos(s, 'a'); split_part(s, '/', -1);
        string_split(s, '.'); md5(s); s LIKE '%a\_b%'; s LIKE '%\'; s LIKE s;
        s LIKE '%a\_b%' ESCAPE '\'; s ILIKE 'AAA_'
    """,
    "patterns": r"""
        regexp_replace(s, 'a', 'X'); regexp_replace(s, 'a', 'X', 'g'); regexp_replace(s, '^j|1', '');
        regexp_replace(s, '(a)|(t)', '<\1\2\0>1'); regexp_replace(s, '(A)', '$\11\\', 'gi');
        regexp_replace(s, 'A', '-', 'i'); regexp_matches(s, 'J', 'i'); regexp_matches(s, 'a');
        regexp_extract(s, '([a-z])([a-z])', 2); regexp_extract_all(s, '[a-z]+');
        string_split_regex(s, '[./]')
    """,
    "lists": """
        list_contains(l, 1); list_sort(l); list_sort(l, 'DESC'); list_sort(list_distinct(l));
        list_concat(l, [1]); list_append(l, 1); list_transform(l, lambda v: v + 1);
        list_filter(l, lambda v: v > 1); list_max(l); list_min(l); list_slice(l, 2, 3);
        array_length(l); array_to_string(l, ','); l[-1]; l[i]; map_keys(map(['a'], [n]));
        map_values(map(['a'], [n])); map_entries(map(['a'], [n]))[1].value; {'a': n}.a; unnest([i])
    """,
    "dates": """
        year(d); quarter(d); month(d); day(d); hour(d); minute(d); dayofweek(d); dayofyear(d);
        extract(dow FROM d); extract(year FROM d); epoch(d)::DOUBLE; date_trunc('week', d);
        strftime(d, '%Y-%m-%d %H:%M'); d - INTERVAL 3 DAY
    """,
    "windows": """
        row_number() OVER w; rank() OVER (ORDER BY n); dense_rank() OVER (ORDER BY n DESC);
        percent_rank() OVER (ORDER BY n); cume_dist() OVER w; ntile(2) OVER w; lag(x) OVER w;
        lead(x, 2) OVER w; first_value(x) OVER w; last_value(x) OVER w; nth_value(x, 2) OVER w;
        list(x) OVER w; list(i ORDER BY i DESC) OVER (PARTITION BY n); quantile(x, 0.5) OVER w - 1
    """,
}
_OVER_ALL = {
    "aggregates": """
        count(DISTINCT n); count_if(n > 0); sum(x) FILTER (n > 0); avg(n); min(s); max(x);
        median(n); stddev(x); stddev_samp(x); stddev_pop(x); variance(x); var_pop(x); corr(x, n);
        covar_samp(x, n); covar_pop(x, n); regr_slope(x, n); regr_intercept(x, n); regr_r2(x, n);
        bool_and(n > 0); bool_or(n > 0); arg_max(s, i % 5); arg_min(s, x);
        any_value(CASE WHEN i > 3 THEN x END)
    """,
    "ordered": """
        list(x ORDER BY n, i); list(s ORDER BY n DESC NULLS FIRST, i DESC);
        list(DISTINCT n ORDER BY n DESC); list(x ORDER BY i) FILTER (i > 9); quantile(x, 0.5);
        quantile(x, [0, 0.26, 0.9, 1]); quantile(s, 0.5); quantile_disc(n, 0.75);
        quantile(x, 0.5) FILTER (i > 9); quantile_cont(x, 0.3);
        percentile_disc(0.5) WITHIN GROUP (ORDER BY x)
    """,
}


def _select(calls, rest=""):
    named = [f"{call.strip()} AS c{at}" for at, call in enumerate(calls.split(";"))]
    return f"SELECT {', '.join(named)} FROM {ROWS} {rest}"


FUNCTIONS = {
    **{
        name: _select(f"i; {calls}", "WINDOW w AS (ORDER BY i)") for name, calls in _PER_ROW.items()
    },
    **{name: _select(calls) for name, calls in _OVER_ALL.items()},
}
