"""Rewrites for Spark, where sqlglot's own translation would give other results than DuckDB."""

import re
from typing import Any

import sqlglot
from sqlglot import exp

from ..engine.errors import QueryError

USE_DUCKDB = "Run the query with --engine duckdb."

# By sqlglot's names. The tests compare each of these on both engines.
_CHECKED = """
    abs and any_value arg_max arg_min array array_agg array_append array_concat array_contains
    array_distinct array_max array_min array_size array_slice array_sort
    array_to_string avg case cast cbrt ceil coalesce concat concat_ws contains corr count count_if
    covar_pop covar_samp cume_dist day day_of_week day_of_year dense_rank ends_with exists exp
    explode extract filter first_value floor greatest hour if is_nan lag last_value lead least left length
    ln log logical_and logical_or lower map map_entries map_keys map_values max md5 median min
    minute month nth_value ntile nullif or pad percent_rank percentile_cont percentile_disc power
    quantile quarter rank regexp_extract regexp_extract_all regexp_like regexp_replace regexp_split
    regr_intercept regr_r2 regr_slope repeat replace reverse right round row_number sign
    split split_part sqrt starts_with stddev stddev_pop stddev_samp str_position struct
    substring sum time_to_str time_to_unix timestamp_trunc transform trim try_cast upper variance
    variance_pop year
""".split()  # noqa: SIM905
# Spark has these too, and gives them another meaning. Each has the name that DuckDB's users know.
_DIFFERENT = {
    "approx_quantile": "approx_quantile",
    "date_part": "date_part",
    "datediff": "date_diff",
    "dayname": "dayname",
    "element_at": "element_at",
    "flatten": "flatten",
    "format": "printf",
    "hash": "hash",
    "kurtosis": "kurtosis",
    "monthname": "monthname",
    "skewness": "skewness",
    "typeof": "typeof",
}
_ROUNDED = """
    CASE
        WHEN typeof(:value) IN ('double', 'float') THEN {0}(bround(cast(:value AS DOUBLE)) AS {1})
        WHEN startswith(typeof(:value), 'decimal')
            THEN {0}(round(cast(:value AS DECIMAL(38, 12))) AS {1})
        ELSE {0}(:value AS {1})
    END
"""
_REGEX_FLAGS = {"c": "", "g": "", "i": "(?iu)", "s": "(?s)"}


def unchecked(query: exp.Query) -> list[str]:
    """The calls that Spark may understand otherwise, for all we know."""
    calls = [call for call in query.find_all(exp.Func) if not isinstance(call.parent, exp.Table)]
    return sorted({name for call in calls if (name := _name(call)) not in _CHECKED})


def same_meaning(node: exp.Expression) -> exp.Expression | None:
    """What must stand for a node whose operands are translated already, if anything."""
    if isinstance(node, exp.Func) and _name(node) in _DIFFERENT:
        raise _refusal(_DIFFERENT[_name(node)])
    if (aggregate := _aggregate_ending_at(node)) is not None:
        return _collected(node, aggregate)
    if isinstance(node, exp.Union) and node.args.get("by_name"):
        return _by_position(node)
    if isinstance(node, exp.Div):
        return _division(node)
    if isinstance(node, exp.Cast):
        return _cast(node.this, node.to, "try_cast" if isinstance(node, exp.TryCast) else "cast")
    if isinstance(node, exp.Window) and isinstance(node.parent, exp.Sub):
        return exp.paren(node.copy())  # or Spark reads `OVER peers - x` as one name
    if isinstance(node, exp.Log) and not node.expression:
        return _spark("log(10, :value)", value=node.this)
    if isinstance(node, exp.IsNan):
        return _spark("CASE WHEN :value IS NOT NULL THEN isnan(:value) END", value=node.this)
    if isinstance(node, exp.PercentileCont) and node.expression:
        return exp.Anonymous(this="percentile", expressions=[node.this, node.expression])
    if isinstance(node, exp.Anonymous) and _name(node) == "error":
        return exp.Anonymous(this="raise_error", expressions=node.expressions)
    if isinstance(node, exp.ArgMax | exp.ArgMin):
        # DuckDB passes over the rows whose value is NULL.
        by = _spark(
            "CASE WHEN :value IS NOT NULL THEN :by END", value=node.this, by=node.expression
        )
        node.set("expression", by)
    return _on_lists(node) or _on_text(node)


def _name(call: Any) -> str:
    return str(call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()


def _refusal(what: str) -> QueryError:
    return QueryError(f"On Spark, {what} would give other results than on DuckDB. {USE_DUCKDB}")


def _by_position(union: exp.Union) -> exp.Union:
    """Spark has no BY NAME, so each side gets all the columns, in one order."""

    def selects(query: exp.Expression) -> list[exp.Select]:
        if isinstance(query, exp.Union):
            return selects(query.this) + selects(query.expression)
        if not isinstance(query, exp.Select) or query.is_star or "" in query.named_selects:
            raise _refusal("BY NAME over columns that are not spelt out")
        return [query]

    names = dict.fromkeys(name for select in selects(union) for name in select.named_selects)
    for select in selects(union):
        given = {column.alias_or_name: column for column in select.expressions}
        select.set("expressions", [given.get(name, exp.alias_(exp.null(), name)) for name in names])
    union.set("by_name", None)
    return union


def _cast(value: exp.Expression, to: exp.DataType, verb: str) -> exp.Expression | None:
    """DuckDB rounds to an integer, and Spark truncates."""
    if to.is_type(*exp.DataType.INTEGER_TYPES):
        return _spark(_ROUNDED.format(verb, to.sql("spark")), value=value)
    is_list = to.is_type("array") and value != exp.array()
    if is_list and (each := _cast(exp.column("_each"), to.expressions[0], verb)):
        return _spark("transform(:list, _each -> :each)", list=value, each=each)
    return None


def _division(node: exp.Div) -> exp.Expression:
    """In doubles, as Spark would round a decimal's quotient and overflow in 100 * picoseconds."""
    factor = node.left
    while isinstance(factor, exp.Mul):
        factor = factor.left
    factor.replace(exp.cast(factor.copy(), "DOUBLE"))
    divisor = node.right
    excluded = divisor.expression.name if isinstance(divisor, exp.Nullif) else None
    if excluded == "0" or (divisor.is_number and divisor.to_py()):
        return _spark(":a / :b", a=node.left, b=divisor)
    return _spark(
        "CASE WHEN :b = 0 THEN :a * cast('Infinity' AS DOUBLE) ELSE :a / :b END",
        a=node.left,
        b=divisor,
    )


def _aggregate_ending_at(node: exp.Expression) -> exp.Expression | None:
    """The list or discrete quantile that this node is, with its FILTER and OVER."""
    wrappers = exp.Filter | exp.Window
    if isinstance(node.parent, wrappers) and node.arg_key == "this":
        return None
    while isinstance(node, wrappers):
        node = node.this
    is_quantile = type(node) is exp.Quantile or (
        isinstance(node, exp.PercentileDisc) and node.expression
    )
    return node if is_quantile or isinstance(node, exp.ArrayAgg) else None


def _collected(whole: exp.Expression, aggregate: exp.Expression) -> exp.Expression:
    """Spark's lists have no order and drop NULLs, so each value travels with its sort keys."""
    value = aggregate.this
    keys = value.expressions if isinstance(value, exp.Order) else []
    value = value.this if keys else value
    is_distinct = isinstance(value, exp.Distinct)
    value = value.expressions[0] if is_distinct else value
    parts: list[exp.Expression] = [exp.Literal.string("v"), value]
    for at, key in enumerate(keys):
        parts += [exp.Literal.string(f"k{at}"), key.this]
    entry = exp.Anonymous(this="named_struct", expressions=[part.copy() for part in parts])
    call = exp.Anonymous(
        this="collect_list",
        expressions=[exp.Distinct(expressions=[entry]) if is_distinct else entry],
    )
    entries: exp.Expression = call
    if whole is not aggregate:
        aggregate.replace(call)
        entries = whole
    if keys:
        cases = " ".join(_comparison(f"k{at}", key) for at, key in enumerate(keys))
        entries = _spark(f"array_sort(:of, (_a, _b) -> CASE {cases} ELSE 0 END)", of=entries)
    values = _spark("transform(:of, _a -> _a.v)", of=entries)
    if isinstance(aggregate, exp.ArrayAgg):
        return _spark("CASE WHEN size(:of) > 0 THEN :of END", of=values)
    return _quantile(values, aggregate.args.get("quantile") or aggregate.expression)


def _comparison(field: str, key: exp.Expression) -> str:
    a, b = f"_a.{field}", f"_b.{field}"
    less, null = (1 if key.args.get("desc") else -1), (-1 if key.args.get("nulls_first") else 1)
    return (
        f"WHEN {a} < {b} THEN {less} WHEN {a} > {b} THEN {-less} "
        f"WHEN {a} IS NULL AND {b} IS NOT NULL THEN {null} "
        f"WHEN {b} IS NULL AND {a} IS NOT NULL THEN {-null}"
    )


def _quantile(values: exp.Expression, share: exp.Expression) -> exp.Expression:
    """One of the values, where Spark would interpolate."""
    shares = share.expressions if isinstance(share, exp.Array) else [share]
    if not all(isinstance(each, exp.Literal) for each in shares):
        raise _refusal("quantile at anything but a number from 0 to 1")
    ordered = _spark("array_sort(filter(:of, _a -> _a IS NOT NULL))", of=values)
    pick = "try_element_at(:of, cast(greatest(1, ceil(:share * size(:of))) AS INT))"
    picks = [_spark(pick, of=ordered, share=each) for each in shares]
    if not isinstance(share, exp.Array):
        return picks[0]
    return _spark("CASE WHEN size(:of) > 0 THEN :all END", of=ordered, all=exp.array(*picks))


def _on_lists(node: exp.Expression) -> exp.Expression | None:
    if isinstance(node, exp.Bracket):
        if isinstance(key := node.expressions[0], exp.Slice):
            raise QueryError(f"Slices do not run on Spark: use substring. {USE_DUCKDB}")
        # Counts from 1, and gives NULL for what is missing.
        written = sqlglot.parse_one(node.sql("duckdb"), dialect="spark").expressions[0]
        return _spark(
            "try_element_at(:of, :key)", of=node.this, key=written if written.is_int else key
        )
    if isinstance(node, exp.ArrayContains | exp.ArrayDistinct):  # DuckDB passes over NULLs
        node.set("this", _spark("filter(:of, _a -> _a IS NOT NULL)", of=node.this))
    if isinstance(node, exp.ArrayConcat):
        lists = [_spark("coalesce(:of, array())", of=of) for of in (node.this, *node.expressions)]
        return exp.Anonymous(this="concat", expressions=lists)
    if isinstance(node, exp.Lambda) and len(node.expressions) > 1:
        raise _refusal("a lambda with several parameters")
    return None


def _on_text(node: exp.Expression) -> exp.Expression | None:
    if isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
        if not node.expression.is_string or "\\" in node.expression.name:  # Spark's escape
            node.set("expression", _spark(r"replace(:of, '\\', '\\\\')", of=node.expression))
    elif isinstance(node, exp.Left | exp.Right):
        count = "CASE WHEN :n < 0 THEN length(:text) + :n ELSE :n END"
        node.set("expression", _spark(count, n=node.expression, text=node.this))
    elif isinstance(node, exp.Substring):
        start, length = node.args["start"], node.args.get("length")
        if length and (start.sql() == "0" or isinstance(length, exp.Neg)):
            raise _refusal("substring from 0, or of a negative length,")
    elif isinstance(node, exp.RegexpLike):
        node.set("expression", _pattern("regexp_matches", node.expression, node.args.get("flag")))
        node.set("flag", None)
    elif isinstance(node, exp.RegexpReplace):
        return _replacement(node)
    return None


def _pattern(function: str, pattern: exp.Expression, flags: exp.Expression | None) -> Any:
    if pattern.is_string and re.search(r"\[:\w+:\]", pattern.name):
        raise _refusal(f"{function} with a class such as [:alpha:]")
    if flags is None:
        return pattern
    if not flags.is_string or set(flags.name) - set(_REGEX_FLAGS):
        raise _refusal(f"{function} with the options {flags.sql()}")
    return _joined("".join(_REGEX_FLAGS[flag] for flag in flags.name), pattern)


def _replacement(node: exp.RegexpReplace) -> exp.Expression:
    """Spark replaces every match, and writes a group as $1."""
    flags, text = node.args.get("modifiers"), node.args["replacement"]
    if not text.is_string:
        raise _refusal("regexp_replace with a computed replacement")
    pattern, before, shift = _pattern("regexp_replace", node.expression, flags), "", 0
    if flags is None or "g" not in flags.name:
        pattern, before, shift = _joined(r"\A((?s:.*?))(", pattern, ")"), "$1", 2
    after = re.sub(
        r"\\(\d)|\\\\|[$\d]",
        lambda found: f"${int(found[1]) + shift}" if found[1] else "\\" + found[0][0],
        text.name,
    )
    arguments = [node.this, pattern, exp.Literal.string(before + after)]
    return exp.Anonymous(this="regexp_replace", expressions=arguments)


def _joined(*parts: str | exp.Expression) -> exp.Expression:
    texts = [exp.Literal.string(part) if isinstance(part, str) else part for part in parts]
    return exp.Anonymous(this="concat", expressions=texts)


def _spark(template: str, **parts: Any) -> exp.Expression:
    filled = exp.paren(sqlglot.parse_one(template, dialect="spark"))
    for placeholder in list(filled.find_all(exp.Placeholder)):
        placeholder.replace(exp.paren(parts[placeholder.name]))
    return filled
