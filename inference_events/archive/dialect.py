"""The store's SQL as DuckDB must be given it, to give the same answer.

sqlglot does the spelling. Here is what the engines spell alike and mean differently. A function
that is not known to mean the same is refused.
"""

import re
from string import ascii_lowercase, ascii_uppercase

import sqlglot
from sqlglot import exp

from inference_events.archive.reach import literal
from inference_events.records.errors import QueryError
from inference_events.store import views
from inference_events.store.columns import type_name
from inference_events.store.database import Reader

_ON_BOTH = """and or case if exists coalesce nullif greatest least count sum avg min max groupconcat
    rownumber rank denserank percentrank cumedist ntile lag lead firstvalue lastvalue nthvalue abs
    round floor ceil sqrt ln exp pow sign length substring strposition replace trim"""
_ALIKE = {
    "sqlite": set(f"{_ON_BOTH} tsordstotimestamp".split()),
    "postgres": set(
        f"""{_ON_BOTH} currenttimestamp currentdate left right concat concatws splitpart startswith
        logicalor logicaland stddev stddevpop stddevsamp variance variancepop percentilecont
        percentiledisc arrayagg array md5 regexplike jsonextractscalar""".split()
    ),
}
_CASTS = {
    "sqlite": {"TEXT", "VARCHAR", "DOUBLE", "FLOAT"},
    "postgres": {"TEXT", "VARCHAR", "DOUBLE", "SMALLINT", "INT", "BIGINT", "BOOLEAN", "UUID"}
    | {"DATE", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL", "DECIMAL", "JSON", "JSONB"},
}
_TIME_FORMAT = re.compile(r"(?:%[YmdHMS]|[-:/. T])*")
_TIME_UNITS = {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DOW", "DOY", "HOUR", "MINUTE", "EPOCH"}
_TEXT_COLUMNS = {
    column.name
    for columns in views.COLUMNS.values()
    for column in columns
    if type_name(column) not in ("bigint", "double")
}

# Both stores change the case of ASCII letters alone.
_MACROS = f"""
    CREATE MACRO ascii_lower(t) AS translate(t, '{ascii_uppercase}', '{ascii_lowercase}');
    CREATE MACRO ascii_upper(t) AS translate(t, '{ascii_lowercase}', '{ascii_uppercase}');"""
MACROS = {
    "sqlite": f"""{_MACROS}
        CREATE MACRO day_of(t) AS substr(t, 1, 10);
        CREATE MACRO quotient(a, b) AS a // nullif(b, 0);
        CREATE MACRO whole(n) AS CASE WHEN typeof(n) LIKE '%INT%' THEN CAST(n AS bigint)
            ELSE CAST(trunc(CAST(n AS double)) AS bigint) END""",
    # There a sum may be a decimal, and its quotient then has a fraction.
    "postgres": f"""{_MACROS}
        CREATE MACRO day_of(t) AS CAST(t AS date);
        CREATE MACRO quotient(a, b) AS CASE WHEN b = 0 THEN error('division by zero')
            WHEN typeof(a // b) = 'HUGEINT' THEN error('multiply a sum by 1.0 before you divide')
            ELSE a // b END""",
}


def for_duckdb(tree: exp.Expr, reader: Reader) -> str:
    """Raises `QueryError` where DuckDB might give another answer than the store."""
    top = exp.Paren(this=tree.copy())
    steps = {step.alias.lower() for step in top.find_all(exp.CTE)}
    for node in list(top.walk()):  # From the outside in, so that a constant is taken whole.
        if reader.dialect == "sqlite" and _is_constant_call(node) and node.root() is top:
            with reader.select(f"SELECT {node.sql('sqlite')}", {}) as (_, rows):
                [(value,)] = rows
            node.replace(sqlglot.parse_one(literal(value, ""), read="sqlite"))
    for node in reversed(list(top.this.walk())):
        if isinstance(node, exp.Table):
            if node.name.lower() not in views.COLUMNS.keys() | steps:
                raise refusal(f"it reads {node.this.sql()}, which is none of the store's views")
            node.set("db", None)
            continue
        same = (_from_sqlite if reader.dialect == "sqlite" else _from_postgres)(node)
        if same := same or _from_both(node, reader.dialect):
            node.replace(same)
        else:
            raise refusal(f"DuckDB may take {node.sql(reader.dialect)[:80]} differently")
    try:
        return str(top.this.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE))
    except sqlglot.errors.SqlglotError as error:
        raise refusal(str(error)) from None


def refusal(cause: str) -> QueryError:
    return QueryError(
        f"The query reaches archived days, so it runs on DuckDB, and cannot: {cause}. Rewrite "
        "that part, or keep to later days with `occurred_at >= …`. `archived_days` lists the days."
    )


def _from_both(node: exp.Expr, dialect: str) -> exp.Expr | None:
    match node:
        case exp.Div():
            return _call("quotient", node.this, node.expression)
        case exp.Lower() | exp.Upper():
            return _call(f"ascii_{node.key}", node.this)
        case exp.TimeToStr():
            is_plain = node.args["format"].is_string and _TIME_FORMAT.fullmatch(node.text("format"))
            return node if is_plain else None
        case exp.Cast():
            return node if node.to.this.name in _CASTS[dialect] else None
        case exp.Func():
            return node if node.key in _ALIKE[dialect] else None
    return node


def _from_sqlite(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Literal() if node.is_number and _is_compared_with_text(node):
            return exp.Literal.string(node.name)
        case exp.Literal() if node.is_number and not node.is_int:
            return exp.cast(node, "double")
        case exp.Like():
            return _without_case(node)
        case exp.Cast() if node.is_type(*exp.DataType.INTEGER_TYPES):
            return _call("whole", node.this)
        case exp.Cast() if node.is_type("decimal"):  # It leaves a number as it is.
            return exp.paren(exp.Add(this=exp.paren(node.this), expression=exp.Literal.number(0)))
        case exp.Date():
            return exp.cast(node, "text") if len(list(node.iter_expressions())) == 1 else None
        case exp.JSONExtractScalar() if node.this.name == "labels_json":  # They are all text.
            return node
    return None


def _from_postgres(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Like() | exp.ILike():
            like = _without_case(node) if isinstance(node, exp.ILike) else node.copy()
            if isinstance(node.parent, exp.Escape):
                return like
            return exp.Escape(this=like, expression=exp.Literal.string("\\"))
        case exp.Cast() if node.is_type("decimal") and not node.to.expressions:
            return exp.cast(node.this, "double")
        case exp.Extract() if node.name.upper() in _TIME_UNITS:
            return exp.cast(node, "double")
        case exp.TimestampTrunc():
            return _call("date_trunc", exp.Literal.string(node.text("unit")), _as_time(node.this))
        case exp.Collate() if node.expression.name == "C":
            return exp.paren(node.this)
    return None


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def _as_time(value: exp.Expr) -> exp.Expr:
    """Postgres makes a day a time with a zone, and leaves other types as they are."""
    return exp.cast(value, "timestamptz") if value.name == "day" or value.is_type("date") else value


def _without_case(like: exp.Expr) -> exp.Expr:
    sides = {side: _call("ascii_lower", like.args[side]) for side in ("this", "expression")}
    return exp.Like(**like.args | sides)


def _is_constant_call(node: exp.Expr) -> bool:
    """Such as `date('now', '-7 days')`, which SQLite can work out itself."""
    calls = exp.Anonymous, exp.Date, exp.TimeToStr, exp.CurrentDate, exp.CurrentTimestamp
    is_source = isinstance(node.parent, exp.Table | exp.Window)
    return isinstance(node, calls) and not is_source and not node.find(exp.Column, exp.Query)


def _is_compared_with_text(number: exp.Expr) -> bool:
    """SQLite then takes the number for text, so the release 1.1 is not the release 1.10."""
    comparison = number.parent.parent if isinstance(number.parent, exp.Paren) else number.parent
    return isinstance(comparison, exp.Predicate) and any(
        isinstance(side, exp.Column) and side.name.lower() in _TEXT_COLUMNS
        for side in comparison.iter_expressions()
    )
