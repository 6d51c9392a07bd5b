"""The store's SQL as DuckDB must be given it, to give the same answer.

sqlglot does the spelling. Here is what the engines spell alike and mean differently. A function
that is not known to mean the same is refused.
"""

import re
from string import ascii_lowercase, ascii_uppercase

import sqlglot
from sqlglot import exp

from inference_events.archive.parsing import STEP, literal, name_of
from inference_events.records.errors import QueryError
from inference_events.store import views
from inference_events.store.columns import type_name
from inference_events.store.database import Reader

_ON_BOTH = """and or case if exists coalesce nullif greatest least count sum avg min max groupconcat
    rownumber rank denserank percentrank cumedist ntile lag lead firstvalue lastvalue nthvalue abs
    sqrt ln exp pow sign length substring strposition replace trim"""
_ALIKE = {
    "sqlite": set(f"{_ON_BOTH} tsordstotimestamp".split()),
    "postgres": set(
        f"""{_ON_BOTH} floor ceil currenttimestamp currentdate left right concat concatws splitpart
        startswith logicalor logicaland stddev stddevpop stddevsamp variance variancepop
        percentilecont percentiledisc arrayagg array md5 regexplike jsonextractscalar""".split()
    ),
}
_CASTS = {
    "sqlite": {"TEXT", "VARCHAR", "DOUBLE", "FLOAT"},
    "postgres": {
        "TEXT",
        "VARCHAR",
        "DOUBLE",
        "FLOAT",
        "SMALLINT",
        "INT",
        "BIGINT",
        "BOOLEAN",
        "UUID",
    }
    | {"DATE", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL"},
}
_TIME_FORMAT = re.compile(r"(?:%[YmdHMS]|[-:/. T])*")
_NUMBER = re.compile(r"-?[\d.]+")
_TIME_UNITS = {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DOW", "DOY", "HOUR", "MINUTE", "EPOCH"}
_TEXT_COLUMNS = {
    column.name
    for columns in views.COLUMNS.values()
    for column in columns
    if type_name(column) not in ("bigint", "double")
}

# Both stores change the case of ASCII letters alone. `fails` raises by a cast, since DuckDB allows
# no `error()` in the order of a window.
_MACROS = f"""
    CREATE MACRO ascii_lower(t) AS translate(t, '{ascii_uppercase}', '{ascii_lowercase}');
    CREATE MACRO ascii_upper(t) AS translate(t, '{ascii_lowercase}', '{ascii_uppercase}');
    CREATE MACRO fails(is_wrong, cause) AS
        CAST(CASE WHEN is_wrong THEN cause ELSE 'false' END AS boolean);
    CREATE MACRO unless_type(x, pattern, cause) AS
        CASE WHEN fails(regexp_matches(typeof(x), pattern), cause) THEN NULL ELSE x END;"""
MACROS = {
    "sqlite": f"""{_MACROS}
        CREATE MACRO day_of(t) AS substr(t, 1, 10);
        CREATE MACRO quotient(a, b) AS a // nullif(b, 0);
        CREATE MACRO whole(n) AS CASE WHEN typeof(n) LIKE '%INT%' THEN CAST(n AS bigint)
            ELSE CAST(trunc(CAST(n AS double)) AS bigint) END""",
    # There a sum may be a decimal, and its quotient then has a fraction.
    "postgres": f"""{_MACROS}
        CREATE MACRO day_of(t) AS CAST(t AS date);
        CREATE MACRO quotient(a, b) AS CASE WHEN fails(b = 0, 'it divides by zero')
            OR fails(typeof(a // b) = 'HUGEINT', 'a sum needs `* 1.0` before a division') THEN NULL
            ELSE a // b END""",
}


def for_duckdb(tree: exp.Expr, reader: Reader) -> str:
    """Raises `QueryError` where DuckDB might give another answer than the store."""
    top = exp.Paren(this=tree.copy())
    if reader.dialect == "sqlite":
        _work_out_constants(top, reader)
        named = (name for item in top.find_all(exp.TableAlias) for name in item.columns)
        aliases = {item.alias_or_name.lower() for item in (*top.find_all(exp.Alias), *named)}
        for node in list(top.walk()):
            _compare_as_sqlite(node, _TEXT_COLUMNS - aliases)
    for node in reversed(list(top.this.walk())):
        if isinstance(node, exp.Table):
            if name_of(node) not in views.COLUMNS and not node.name.startswith(STEP):
                raise refusal(f"it reads {node.sql()[:80]}, which is none of the store's views")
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
    cause = re.sub(r".*Could not convert string '(.*)' to BOOL.*", r"\1", cause)
    return QueryError(
        f"The query reaches archived days, so it runs on DuckDB, and cannot: {cause}. Rewrite "
        "that part, or keep to later days with `occurred_at >= …`. `archived_days` lists the days."
    )


def _from_both(node: exp.Expr, dialect: str) -> exp.Expr | None:
    match node:
        case exp.Div() if dialect == "sqlite" and any(map(_may_be_whole, node.iter_expressions())):
            return None
        case exp.Div():
            return _call("quotient", node.this, node.expression)
        case exp.Lower() | exp.Upper():
            return _call(f"ascii_{node.key}", node.this)
        case exp.TimeToStr():
            is_plain = node.args["format"].is_string and _TIME_FORMAT.fullmatch(node.text("format"))
            return node if is_plain else None
        case exp.Cast():
            is_plain = node.to.this.name in _CASTS[dialect] and not node.to.expressions
            return node if is_plain else None
        case exp.Select() if dialect == "postgres" and _has_another_order(node):
            return None
        case exp.Fetch() if "TIES" in node.sql():
            return None
        case exp.Substring() if dialect == "postgres" and node.args["start"].find(exp.Neg):
            return None
        case exp.Anonymous() if node.meta.get("is_macro"):
            return node
        case exp.Func():
            return node if node.key in _ALIKE[dialect] else None
    return node


def _from_sqlite(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Round():
            return _call("round", exp.cast(node.this, "double"), *_decimals(node))
        case exp.Mod():
            return _call("whole", node.this) % _call("whole", node.expression)
        case exp.DPipe():
            return exp.DPipe(this=_no_truth(node.this), expression=_no_truth(node.expression))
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
        case exp.Cast() if node.is_type("decimal"):
            return node if node.to.expressions else exp.cast(node.this, "double")
        case exp.Cast() if node.is_type("double", "float"):
            node.meta["is_float"] = True
        case exp.Cast() if node.is_type("json", "jsonb"):
            return node if isinstance(node.parent, exp.JSONExtractScalar) else None
        case exp.Cast() if node.is_type(*exp.DataType.INTEGER_TYPES):
            return exp.Cast(this=_rounded(node.this), to=node.to)
        case exp.Round():
            rounded = _rounded(node.this, *_decimals(node))
            return rounded if _decimals(node) else exp.cast(rounded, "double")
        case exp.Concat():
            node.set("expressions", list(map(_no_truth, node.expressions)))
        case exp.Extract() if node.name.upper() in _TIME_UNITS:
            return exp.cast(node, "double")
        case exp.TimestampTrunc():
            return _call("date_trunc", exp.Literal.string(node.text("unit")), _as_time(node.this))
        case exp.Collate() if node.expression.name == "C":
            return exp.paren(node.this)
    return None


def _call(name: str, *arguments: exp.Expr) -> exp.Expr:
    call = exp.Anonymous(this=name, expressions=list(arguments))
    call.meta["is_macro"] = True
    return call


def _unless(value: exp.Expr, types: str, cause: str) -> exp.Expr:
    """Only DuckDB knows the value's type, so it is DuckDB that refuses."""
    return _call("unless_type", value, exp.Literal.string(types), exp.Literal.string(cause))


def _no_truth(value: exp.Expr) -> exp.Expr:
    if isinstance(value, exp.DPipe | exp.Literal):  # A macro repeats what it is given.
        return value
    return _unless(value, "BOOLEAN", "it takes a truth value for text")


def _decimals(rounding: exp.Expr) -> list[exp.Expr]:
    return [digits] if (digits := rounding.args.get("decimals")) else []


def _rounded(value: exp.Expr, *digits: exp.Expr) -> exp.Expr:
    """Postgres rounds a float's half to even, and a decimal's away from zero."""
    if not digits and any(
        node.name.endswith("reward") or node.meta.get("is_float") for node in value.walk()
    ):
        return _call("round_even", value, exp.Literal.number(0))
    return _call("round", exp.cast(value, "decimal(38, 12)"), *digits)


def _as_time(value: exp.Expr) -> exp.Expr:
    """Postgres makes a day a time with a zone, and leaves one without a zone as it is."""
    has_no_zone = value.find(exp.AtTimeZone) or value.is_type("timestamp")
    return value if has_no_zone else exp.cast(value, "timestamptz")


def _without_case(like: exp.Expr) -> exp.Expr:
    sides = {side: _call("ascii_lower", like.args[side]) for side in ("this", "expression")}
    return exp.Like(**like.args | sides)


def _has_another_order(query: exp.Select) -> bool:
    """Under `*`, Postgres puts the columns of USING first. `event_id` is mostly first anyway."""
    joins = [
        join for join in query.args.get("joins") or () if join.args.get("using") or join.method
    ]
    if not joins or not any(isinstance(item, exp.Star) for item in query.expressions):
        return False
    first = views.COLUMNS.get(query.args["from_"].this.name.lower(), {}).keys()
    return any([key.name for key in j.args.get("using") or ()] != list(first)[:1] for j in joins)


def _may_be_whole(value: exp.Expr) -> bool:
    """In SQLite a choice between a whole number and a fraction keeps the type of each."""
    choice = value.unnest()
    fractions = (cast for cast in choice.find_all(exp.Cast) if cast.this.is_number)
    return isinstance(choice, exp.Coalesce | exp.Case | exp.If) and any(fractions)


def _work_out_constants(top: exp.Expr, reader: Reader) -> None:
    """Such as `date('now', '-7 days')`. It goes from the outside in, and so takes each whole."""
    calls = exp.Anonymous, exp.Date, exp.TimeToStr, exp.CurrentDate, exp.CurrentTimestamp
    for call in list(top.find_all(*calls)):
        is_source = isinstance(call.parent, exp.Table | exp.Window)
        if call.root() is top and not is_source and not call.find(exp.Column, exp.Query):
            with reader.select(f"SELECT {call.sql('sqlite')}", {}) as (_, rows):
                [(value,)] = rows
            call.replace(sqlglot.parse_one(literal(value, ""), read="sqlite"))


def _compare_as_sqlite(node: exp.Expr, text_columns: set[str]) -> None:
    """SQLite takes a number beside a column of text for text, so the release 1.1 is not 1.10.

    DuckDB would convert either side of any such comparison, so the others are refused.
    """
    if isinstance(node, exp.Case) and node.this:
        sides = [node.this, *(branch.this for branch in node.args["ifs"])]
    elif isinstance(node, exp.Predicate) and not isinstance(node, exp.Like | exp.Is | exp.Exists):
        sides = [side for side in node.iter_expressions() if side.arg_key != "query"]
    else:
        return
    values = [value for side in sides if isinstance(value := side.unnest(), exp.Literal)]
    numbers = [value for value in values if value.is_number]
    texts = [value for value in values if value.is_string and _NUMBER.fullmatch(value.name)]
    subject = next((side for side in sides if not isinstance(side.unnest(), exp.Literal)), None)
    if not subject or not (numbers or texts):
        return
    if isinstance(subject, exp.Column) and subject.name.lower() in text_columns:
        for number in numbers:
            number.replace(exp.Literal.string(number.name if number.is_int else float(number.name)))
    else:
        wrong = "VARCHAR" if numbers else "INT|DOUBLE|DECIMAL"
        subject.replace(guard := _unless(exp.Null(), wrong, "it compares text with a number"))
        guard.expressions[0].replace(subject)
