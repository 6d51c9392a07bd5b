"""One page that holds all it needs. Each list on it is cut at a limit, and so is each text."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from jinja2 import Environment, PackageLoader, StrictUndefined

from inference_events import __version__
from inference_events.export.files import export_file
from inference_events.reports import display
from inference_events.reports.dashboard import lists, panels, timeline
from inference_events.reports.dashboard.answers import Answers, cut
from inference_events.store.filters import Filters
from inference_events.times import format_time, now

if TYPE_CHECKING:
    from inference_events.store import EventStore

_FILTERS = """change clip has_several_games location many minute name period problem_counts project
    severity shape short_hash size"""


def write_dashboard(store: "EventStore", filters: Filters, path: Path, names=None) -> None:
    """Write the page. After a failure the file is as it was before."""
    export_file(store, filters, _write, path)


def _write(store: "EventStore", filters: Filters, file: BinaryIO) -> int:
    answers = Answers(store, filters)
    [overview] = answers.rows("overview")
    all_models = list(answers.rows("models"))
    models = cut(all_models, lists.MAX_MODELS)
    script = _asset("script.js")
    page = _templates().get_template("page.html")
    text = page.render(
        version=__version__,
        written_at=format_time(now()),
        style=_asset("style.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        filters=_described(filters),
        overview=overview,
        usage=panels.usage(answers),
        devices=panels.shares(answers, "device"),
        runtimes=panels.shares(answers, "runtime"),
        sizes=panels.sizes(all_models),
        runs=panels.rewards(answers),
        timeline=timeline.timeline(answers),
        problems=answers.first("problems", lists.MAX_PROBLEMS),
        unused=answers.first("unused", lists.MAX_UNUSED),
        models=models,
        specs=lists.specs(answers, {row["model_hash"] for row in models.items}),
    )
    return file.write(text.encode("utf-8"))


def _asset(name: str) -> str:
    return files(__name__).joinpath("assets", name).read_text(encoding="utf-8")


def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    environment.filters |= {name: getattr(display, name) for name in _FILTERS.split()}
    environment.filters["number"] = "{:,}".format
    return environment


def _described(filters: Filters) -> list[str]:
    given = {
        "since": filters.since and display.minute(format_time(filters.since)),
        "before": filters.until and display.minute(format_time(filters.until)),
        "game": filters.game,
        "release": filters.release,
        "behavior": filters.behavior,
        "model": display.short_hash(filters.model),
        "origin": filters.origin,
    }
    described = [f"{name} {value}" for name, value in given.items() if value]
    return described + [f"{key}={value}" for key, value in filters.labels.items()]
