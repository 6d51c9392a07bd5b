"""`diff`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inference_events.checks.diff.display import ANSWERS, NO_RUN, as_text, percent, relation_text
from inference_events.cli.optional_store import named_scores, with_any_store
from inference_events.cli.options import DbOption, FormatOption, open_store
from inference_events.cli.render import Format, print_fields, print_object, print_rows, say, tell
from inference_events.cli.settings import find_settings
from inference_events.records.training_terms import whose_file

if TYPE_CHECKING:
    from inference_events.event_store import EventStore

_TENSORS_SHOWN = 20
_COLORS = {True: "green", False: "red", None: "yellow"}
_HELP = "A model file, REF:PATH in git, or the start of a stored model's hash."


def diff(
    a: Annotated[str, typer.Argument(metavar="A", help=_HELP)],
    b: Annotated[str, typer.Argument(metavar="B", help=_HELP)],
    run: Annotated[
        bool, typer.Option("--run", help="Also feed both the same observations, and compare.")
    ] = False,
    agent: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="For --run: a .demo to take observations from, or a file that names the actions.",
        ),
    ] = None,
    db: DbOption = None,
    output: FormatOption = Format.TABLE,
) -> None:
    """Compare two models: what changed, and can B replace A?"""
    from inference_events.checks.diff.compare import diff as compare
    from inference_events.checks.diff.sides import is_hash_prefix

    if agent and not run:
        raise typer.BadParameter("it needs --run", param_hint="--agent")
    found = find_settings()

    def compared(store: "EventStore | None") -> dict[str, Any]:
        result = compare(a, b, store=store, run=run, agent=agent, scores=named_scores(found))
        return result | {"players": _players(store, result)} if store else result

    if is_hash_prefix(a) or is_hash_prefix(b):
        with open_store(db) as store:
            result = compared(store)
    else:
        result = with_any_store(db, found, compared, _warn)
    if output is Format.TABLE:
        _print_diff(result)
    else:
        print_object(result, output)


def _warn(text: str) -> None:
    tell(f"warning: {text}", color="yellow")


def _players(store: "EventStore", result: dict[str, Any]) -> dict[str, Any]:
    from inference_events.reports.players import of_model

    return {key: list(map(dict, of_model(store, result[key]["hash"]))) for key in "ab"}


def _print_diff(result: dict[str, Any]) -> None:
    say(relation_text(result), bold=True)
    say(ANSWERS[result["can_replace"]], color=_COLORS[result["can_replace"]], bold=True)
    for objection in result["objections"]:
        say(f"  {objection['answer']}: {objection['message']}")
    say()
    print_fields((key.upper(), _identity(result[key])) for key in "ab")
    if "training" in result:
        _print_evidence(result["training"], result["players"])
    differences = result["differences"]
    _section(("field", "A", "B"), [[as_text(value) for value in d.values()] for d in differences])
    _section(("operator", "A", "B"), [list(row.values()) for row in result["operators"] or ()])
    if result["tensors"]:
        _print_tensors(**result["tensors"])
    if "run" in result:
        _print_run(result["run"])


def _print_evidence(training: dict[str, Any], players: dict[str, Any]) -> None:
    from inference_events.reports.display import better, name, played, trained

    fields = []
    for key in "ab":
        row, side = training[key], key.upper()
        # The better checkpoint gets a line of its own.
        fields.append((f"{side} trained", trained(row | {"best_score": None}) if row else NO_RUN))
        if row and row["best_score"] is not None:
            file = whose_file(row["best_has_file"], row["best_location"])
            fields.append(("  its run's best", better(row) + file))
        for health in players[key]:
            use = ", ".join(filter(None, (name(health, "game"), name(health, "behavior"))))
            fields.append((f"{side} played", f"{use}: {played(health)}"))
    say()
    print_fields(fields)
    if training["message"]:
        say(training["message"], color="yellow" if training["trend"] == "worse" else None)


def _print_run(run: dict[str, Any]) -> None:
    say()
    source = f"the observations in {run['demo']}" if run["demo"] else "seeded noise"
    say(f"{run['decisions']:,} decisions on {source}, each the likeliest action:", bold=True)
    fields = [
        (item["name"], f"{percent(item['share_differing'])} differ") for item in run["branches"]
    ]
    if found := run["continuous"]:
        text = "distance {mean_distance:.3g} on average, at most {max_distance:.3g}"
        fields.append((f"{found['count']} continuous", text.format_map(found)))
    times = f"{run['b_seconds'] * 1000:.3f} ms against {run['a_seconds'] * 1000:.3f} ms"
    print_fields([*fields, ("time", f"B takes {run['time_ratio']:.2f} times as long ({times})")])
    if not run["knows_actions"]:
        say(
            "The outputs were compared as they are. For Godot's keys, give a controller as --agent."
        )
    if not run["demo"]:
        say("Noise is unlike a game, so models can differ more or less there.")


def _identity(side: dict[str, Any]) -> str:
    from inference_events.reports.display import short_hash

    stored = "stored, with an agent's specs" if side["spec_origin"] == "agent" else "stored"
    return f"{short_hash(side['hash'])}  {side['path'] or stored}"


def _print_tensors(unchanged: int, changes: list[dict[str, Any]]) -> None:
    rows = []
    for change in changes[:_TENSORS_SHOWN]:
        sides = [change["a"], change["b"]]
        names = dict.fromkeys(side["name"] for side in sides if side)
        forms = [side and f"{side['dtype']} {side['shape']}" for side in sides]
        rows.append([" -> ".join(names), change["change"], *forms])
    _section(("tensor", "change", "A", "B"), rows)
    if changes:
        more = " `--format json` lists them all." if len(changes) > len(rows) else ""
        say(f"{len(changes):,} of {len(changes) + unchanged:,} tensors differ.{more}")


def _section(columns: tuple[str, ...], rows: list[list[Any]]) -> None:
    if rows:
        say()
        print_rows(columns, rows, Format.TABLE)
