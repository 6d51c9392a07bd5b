"""Two releases or two models side by side: the models, their training, and what players had."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from inference_events.checks.diff.display import ANSWERS, as_text, relation_text
from inference_events.pages import release
from inference_events.pages.address import PageError
from inference_events.pages.page import Page, Table, as_answer
from inference_events.pages.players import field_setups
from inference_events.pages.problems import in_short
from inference_events.records.errors import InputError
from inference_events.records.training_terms import trend_text
from inference_events.reports.display import Row, runs_in, score
from inference_events.reports.health.compare import NO_TRIAL
from inference_events.reports.health.order import releases_in_order
from inference_events.reports.health.played import played
from inference_events.reports.health.rollout import Release, Rollout, key_of
from inference_events.reports.training_display import how_matched, training_facts
from inference_events.store import evidence

_BEHAVIORS_SHOWN = 10
_MEASURES = "measure a b difference verdict sessions"


class Pair(NamedTuple):
    """Two models, of which one may be absent. `table` has a row for each thing to compare."""

    old: str | None
    new: str | None
    relation: str
    # Whether the new one can replace the old with no change to its agent, and why not.
    answer: str
    objections: list[str]
    table: Table
    # What their scores say, if both have one.
    trend: str | None


class Part(NamedTuple):
    """One behavior of a `Card`, with a pair for each of its changes."""

    id: str
    row: Row
    pairs: list[tuple[Row, Pair | None]]
    measures: Table


def releases(page: Page, rollout: Rollout | None) -> tuple[str, dict[str, Any]]:
    assert page.address
    known = [item for item in rollout.releases if item.name] if rollout else []
    if not rollout or not known:
        raise PageError(404, "This game has no release. `ingest --ref` stores its tags as such.")
    before, after = (_named(rollout, page.address.get(side)) for side in ("from", "to"))
    card = release.card(page, rollout, after or known[-1], "release", before=before)
    names = [item.name for item in (card.before, card.release) if item and item.name]
    changes = [row for behavior in card.behaviors for row in behavior["changes"]]
    shown = page.table("changes", card.behaviors, whole=as_answer(changes), size=_BEHAVIORS_SHOWN)
    return f"{page.cells.of(rollout.game, 'game').title}: {' and '.join(names)}", {
        "card": card,
        "known": known[::-1],
        "changes": shown,
        "parts": parts(page, shown.rows),
        "no_trial": NO_TRIAL,
    }


def parts(page: Page, behaviors: Sequence[Row], prefix: str = "") -> list[Part]:
    found = []
    for row in behaviors:
        id_ = prefix + page.cells.links.part_of(row)
        sides = [{"to_model_hash": model, "change": None} for model in _models_of(row)]
        pairs = [
            (change, _pair_of(page, change, f"{id_}-{number}"))
            for number, change in enumerate(row["changes"] or sides, 1)
        ]
        measures = row["played"].measures if row["played"] else []
        found.append(
            Part(id_, row, pairs, page.table(f"{id_}-players", measures, columns=_MEASURES))
        )
    return found


def models(page: Page, old: str, new: str) -> tuple[str, dict[str, Any]]:
    setups = field_setups(page)
    if name := page.filters.release:
        setups = [setup for setup in setups if setup.release_key == key_of(name)]
    before, after = ([setup for setup in setups if setup.model_hash == key] for key in (old, new))
    found = played(page.answers.store, page.request(), before, after) if before and after else []
    measures = [row for item in found for row in item.measures]
    columns = "[game] behavior " * (sum(bool(item.measures) for item in found) > 1) + _MEASURES
    mixed = [
        (model_hash, in_short(names))
        for model_hash, side in ((old, before), (new, after))
        if len(names := [its[0].release or "" for its in releases_in_order(side)]) > 1
    ]
    used = (
        {row["game_hash"] for row in page.outline.setups if row["model_hash"] == key}
        for key in (old, new)
    )
    games = [[row for key, row in page.outline.games.items() if key in its] for its in used]
    return f"{page.cells.model(old).title} and {page.cells.model(new).title}", {
        "games": games,
        "pair": pair(page, old, new, "differences"),
        "measures": page.table("players", measures, columns=columns),
        "mixed": mixed if measures else [],
        "no_trial": NO_TRIAL,
    }


def pair(page: Page, old: str | None, new: str | None, id_: str) -> Pair:
    """As `diff` has it, from what the store knows of the two."""
    work = partial(_difference, page, old, new)
    relation, answer, objections, rows = page.answers.remember(("difference", old, new), work)
    runs = [_run(page, model_hash) for model_hash in (old, new)]
    one, other = (_training(page, run) for run in runs)
    trained = [
        {"field": key, "a": one.get(key, ""), "b": other.get(key, "")} for key in one | other
    ]
    table = page.table(id_, [*trained, *rows], columns="field a b", size=100)
    return Pair(old, new, relation, answer, objections, table, _trend(page, *runs))


def _named(rollout: Rollout, name: str | None) -> Release | None:
    if name and not (found := rollout.named(name)):
        latest = rollout.releases[-1].name
        raise PageError(404, f"This game has no release `{name}`. Its latest is `{latest}`.")
    return found if name else None


def _models_of(row: Row) -> list[str | None]:
    return [held["model_hash"] for held in row["held"]] or list(row["played"].models)[:1]


def _pair_of(page: Page, change: Row, id_: str) -> Pair | None:
    old, new = change.get("from_model_hash"), change["to_model_hash"]
    return None if old == new else pair(page, old, new, id_)


def _difference(
    page: Page, old: str | None, new: str | None
) -> tuple[str, str, list[str], list[Row]]:
    if not (old and new):
        return "", "", [], []
    from inference_events.checks.diff.compare import compare
    from inference_events.checks.diff.sides import from_store

    try:
        result = compare(*(from_store(page.answers.store, key) for key in (old, new)))
    except InputError as error:
        side = "A" if error.path == old else "B"
        return f"No scan has read the file of {side}. Ingest it to compare the two.", "", [], []
    fields = [(item["field"].replace("_", " "), item) for item in result["differences"]]
    fields += [(f"operator {item['operator']}", item) for item in result["operators"] or ()]
    return (
        relation_text(result),
        ANSWERS[result["can_replace"]],
        [item["message"] for item in result["objections"]],
        [
            {"field": name, "a": as_text(item["a"]), "b": as_text(item["b"])}
            for name, item in fields
        ],
    )


def _run(page: Page, model_hash: str | None) -> Row | None:
    rows = page.about_only(model=model_hash).rows("lineage") if model_hash else []
    return next(iter(runs_in(row for row in rows if row["model_hash"] == model_hash)), None)


def _trend(page: Page, old: Row | None, new: Row | None) -> str | None:
    if not (
        old and new and all(run["is_certain"] and run["score"] is not None for run in (old, new))
    ):
        return None
    asked = partial(
        evidence.pair, old["model_hash"], new["model_hash"], page.request().score_choice
    )
    [found] = [row for row in page.answers.rows(asked) if row["model_hash"] == new["model_hash"]]
    return trend_text(found["trend"], is_one_run=old["run_id"] == new["run_id"])


def _training(page: Page, run: Row | None) -> dict[str, str]:
    if run is None:
        return {"training run": "not known"}
    is_sure = run["is_certain"] and run["matched_by"] in ("folder", "weights")
    doubt = "" if is_sure else f" ({how_matched(run)})"
    facts = {name.lower(): said for name, said in training_facts(page.cells.names.filled(run))}
    shown = {name: facts[name] for name in ("step", "continues") if name in facts}
    best = {"the run's best": facts["best"]} if "best" in facts else {}
    title = page.cells.of(run, "run").title + doubt
    return {"training run": title, **shown, "score": score(run) or "not known", **best}
