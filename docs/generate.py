"""Write the reference of commands, views and findings from the code: `python -m docs.generate`."""

import tempfile
import textwrap
import tomllib
from collections import Counter
from enum import EnumType
from importlib.resources import files
from pathlib import Path
from typing import get_args, get_type_hints

import typer.main
from typer.testing import CliRunner

from inference_events import EventStore
from inference_events.cli import app
from inference_events.cli.check.rules import RULES
from inference_events.reports.catalog import BY_TASK
from inference_events.store import views

FOLDER = Path(__file__).resolve().with_name("reference")
_NOTICE = "<!-- `python -m docs.generate` writes this page from the code. -->"
_SHARED_FROM = 5  # An option that so many commands take is described once.


def _page(title, *parts):
    return "\n\n".join([_NOTICE, f"# {title}", *parts]) + "\n"


def _text(text):
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(head, rows):
    cells = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows)
    lines = [" | ".join(head), *cells]
    first, *others = (f"| {line} |" for line in lines)
    return "\n".join([first, "|---" * len(head) + "|", *others])


def all_commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, f"{name} ")
        else:
            yield prefix + name, command


def _choices(hint):
    if isinstance(hint, str):  # An argument of a `Literal`.
        return [hint]
    if isinstance(hint, EnumType):
        return [item.value for item in hint]
    return [choice for inner in get_args(hint) for choice in _choices(inner)]


def _parameters(command):
    """Each one's spelling and help."""
    hints = get_type_hints(command.callback)
    for parameter in command.params:
        value = parameter.metavar or "|".join(_choices(hints[parameter.name]))
        flags = [name for name in (*parameter.opts, *parameter.secondary_opts) if name[0] == "-"]
        spelling = f"{', '.join(flags)} {value}".strip()
        # The reports have a section of their own.
        text = "One of [the reports](#reports)." if "\b" in parameter.help else parameter.help
        yield f"`{spelling}`", " ".join(text.replace("$", "").split())


def _reports(db):
    for task, reports in BY_TASK.items():
        rows = []
        for name, report in reports.items():
            printed = CliRunner().invoke(app, ["report", name, "--format", "csv", "--db", db])
            columns = printed.stdout.splitlines()[0].split(",")
            rows.append((f"`{name}`", report.answers, _names(columns)))
        yield f"### {task}"
        yield _table(("Report", "Answers", "Columns in JSON and CSV"), rows)


def commands(db):
    every = {name: (command, list(_parameters(command))) for name, command in all_commands()}
    counts = Counter(row for _, rows in every.values() for row in rows)
    shared = [row for row, count in counts.items() if count >= _SHARED_FROM]
    parts = [
        _text("""Data goes to stdout, and messages to stderr. The exit status is 0 when done, 1 for
            refused input or a mismatch, 2 for wrong usage, and 3 for "try later". Most commands
            take these options:"""),
        _table(("Option", "Meaning"), shared),
    ]
    for name, (command, rows) in every.items():
        parts += [f"## `{name}`", _text(command.help.replace("$", ""))]
        if own := [row for row in rows if row not in shared]:
            parts.append(_table(("Argument or option", "Meaning"), own))
    return _page("Commands and reports", *parts, "## Reports", *_reports(db))


def public_columns(db):
    """Of each public view, as the database has them."""
    columns = {}
    with EventStore(db) as store:
        for name in (name for name in views.DEFINITIONS if not name.startswith("store_")):
            with store.stream(f"SELECT * FROM {name}") as (names, _):
                columns[name] = names
    return columns


def _meanings(columns):
    return _table(("Column", "Meaning"), ((_names(n.split()), text) for n, text in columns.items()))


def views_page(db):
    stated = tomllib.loads(files(views).joinpath("comments.toml").read_text("utf-8"))
    columns = public_columns(db)
    assert stated["views"].keys() == columns.keys(), "comments.toml must have each public view"
    parts = [
        _text("""[SQL](../sql.md) says which view to start from. Each view lists its columns, and
            explains those that [the shared columns](#shared-columns) or an earlier view do not.
            A null means that a value is not known, or does not apply.""")
    ]
    for name, view in stated["views"].items():
        parts += [f"## `{name}`", _text(view["rows"]), _text(f"Columns: {_names(columns[name])}")]
        if own := view.get("columns"):
            assert set(" ".join(own).split()) <= set(columns[name]), name
            parts.append(_meanings(own))
    grant = f"GRANT SELECT ON {', '.join(sorted(views.COLUMNS))} TO analyst;"
    return _page(
        "Views",
        *parts,
        "## Shared columns",
        _meanings(stated["columns"]),
        "## A role that can only read",
        _text("""On Postgres, this is enough for `query`, `report`, `diff`, `check --db` and
            `export`. A role that you add after the first `db archive` also needs `SELECT` on
            `iceberg_tables` and `iceberg_namespace_properties`."""),
        f"```sql\n{_text(grant)}\n```",
    )


def findings():
    rows = ((f"`{code}`", ", ".join(rule.severities), rule.text) for code, rule in RULES.items())
    return _page(
        "Findings",
        _text("""These are the codes of [`check`](../check.md), and they are stable. Any error
            becomes a warning where no build loads the agent, where it is not certain that the agent
            runs that model, or where a script changes the sizes that were compared. What a runtime
            cannot import is a warning if its version is not [listed](sources.md#runtimes)."""),
        _table(("Code", "Severity", "Meaning"), rows),
    )


def pages():
    with tempfile.TemporaryDirectory() as folder:
        with EventStore(db := str(Path(folder, "empty.db"))) as store:
            store.upgrade()
        return {"commands.md": commands(db), "views.md": views_page(db), "findings.md": findings()}


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, "utf-8", newline="\n")
