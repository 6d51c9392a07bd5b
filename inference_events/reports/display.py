"""A report's values as people read them, in a table or on a page."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from humanize import naturalsize

from inference_events.records.training_terms import score_title, score_value

Row = Mapping[str, Any]

HASHED = "Names show as hashes. To see them, add --names-from PATH, or ingest with --keep-names."
UNREAD_ADVICE = "`report problems` names the files, and needs --release for an older release."
NOT_COMPARED = "no error"

_HASH_DIGITS = 12
_HASH = re.compile(r"([0-9a-f]{12})[0-9a-f]{52}")
_COMMIT_DIGITS = 8
_NAME_LENGTH = 24
_FILE_NAME_LENGTH = 28
_PATH_LENGTH = 44
_OUTCOMES_SHOWN = 6
# The column that has each one's clear text.
_CLEAR = {key: f"{key}_name" for key in ("game", "behavior", "run")} | {"location": "location"}


def cell(row: Row, column: str) -> object:
    """The value of a column, or of one of those in `_DERIVED`."""
    if re.fullmatch(r"label(_\d+)?", column) and row[column] is None:
        return "(none)"
    if column in ("device", "runtime", "producer", "platform"):
        return row[column] or "(unknown)"
    if column in ("first_seen", "last_seen", "rejected_at", "resolved_at"):
        return minute(row[column])
    return _DERIVED[column](row) if column in _DERIVED else row[column]


def clip(text: str, length: int) -> str:
    """Cut out the middle, since names and paths tend to differ at their ends."""
    head = length // 3
    return text if len(text) <= length else f"{text[:head]}…{text[head + 1 - length :]}"


def short_hash(full: str | None) -> str | None:
    """The first digits, after a prefix such as `unity:` or `sha256:`."""
    return full and full[: full.find(":") + 1 + _HASH_DIGITS]


def size(count: int | None) -> str | None:
    return None if count is None else naturalsize(count).replace("Bytes", "B")


def shape(json_text: str | None) -> str:
    """A tensor's sizes, with a question mark for what is not known."""
    return ", ".join("?" if n is None else str(n) for n in json.loads(json_text or "[]") or [None])


def many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None) -> str | None:
    """Three digits, and no exponent for a large number that people would write out."""
    if value is None:
        return None
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"


def minute(time: str | None) -> str | None:
    return time and time[:16].replace("T", " ")


def period(row: Row) -> str:
    first, last = minute(row["first_seen"]), minute(row["last_seen"])
    return f"{first} UTC" if first == last else f"{first} to {last} UTC"


def name(row: Row, subject: str, length: int = _NAME_LENGTH) -> str | None:
    """The name of a game, a behavior or a run if it was kept, and else the start of its hash."""
    kept = row[f"{subject}_name"]
    return clip(kept, length) if kept else short_hash(row[f"{subject}_hash"])


def location(row: Row, length: int = _PATH_LENGTH) -> str | None:
    line = f":{row['line']}" if row.get("line") else ""
    path: str | None = row["location"]
    if not row["location_hash"]:
        return None
    if not path:
        return f"{short_hash(row['location_hash'])}{line}"
    if row.get("project"):
        path = path.removeprefix(row["project"]).lstrip("/\\")
    if len(path) > length:
        end = path[1 - length :]
        path = "…" + re.sub(r"^[^/\\]+(?=[/\\])", "", end)  # Half a folder's name tells nothing.
    return path + line


def _change(span: Row) -> str:
    back = ", back" if span.get("swap_back") else ""
    return f"{span['change'] or ''}{back}{' +' if span.get('side_by_side') else ''}"


def problem_counts(overview: Row) -> str:
    kinds = "error", "warning", "rejection"
    counts = [many(overview[f"{kind}s"], kind) for kind in kinds if overview[f"{kind}s"]]
    return ", ".join(counts) or "none"


def hides_names(row: Row, columns: Collection[str]) -> bool:
    """Whether one of these columns shows a hash where a name or a path could stand."""
    return any(row[f"{key}_hash"] and not row[_CLEAR[key]] for key in _CLEAR if key in columns)


def verdict(row: Row, side: str = "") -> str | None:
    """`fits` alone would promise more than was compared."""
    stated: str | None = row[f"{side}verdict"]
    return NOT_COMPARED if stated == "fits" and not row[f"{side}is_compared"] else stated


def score(row: Row, side: str = "") -> str | None:
    """With its name, since a run may be judged by something other than its reward."""
    title, value = row[f"{side}score_name"], row[f"{side}score"]
    if value is None:
        return None
    mark = "~" if row.get(f"{side}score_source") == "nearest" else ""
    return f"{score_title(title)} {mark}{score_value(value)}"


def better(row: Row) -> str:
    """The checkpoint in a row's `best_` columns."""
    at = "the last" if row["best_step"] is None else f"step {row['best_step']:,}"
    return f"{at}, {score_title(row['score_name'])} {score_value(row['best_score'])}"


def continues(run: Row) -> str | None:
    if run["parent_run_hash"] is None:
        return None
    at = "" if run["parent_step"] is None else f" from step {run['parent_step']:,}"
    total = "" if run["total_steps"] is None else f", {run['total_steps']:,} steps in all"
    return f"{name(run, 'parent_run')}{at}{total}"


def _best(row: Row) -> str | None:
    if "is_best" in row:
        return "yes" if row["is_best"] else None
    is_gone = row["best_has_file"] == 0
    return None if row["best_score"] is None else better(row) + " (file gone)" * is_gone


def trained(row: Row, side: str = "") -> str | None:
    """A model's run, step and score in one line."""
    if not row[f"{side}run_hash"]:
        return None
    step = row[f"{side}total_steps"] or row[f"{side}step"]
    scored, reward = score(row, side), row.get(f"{side}reward")
    if scored is None and reward is not None:
        scored = f"no score (reward {score_value(reward)})"
    how = "derived from " * (row[f"{side}matched_by"] in ("derived", "stated"))
    parts = name(row, f"{side}run"), None if step is None else f"step {step:,}", scored
    best = row[f"{side}best_score"]
    return (
        (how if row[f"{side}is_certain"] else "perhaps ")
        + ", ".join(filter(None, parts))
        + ("" if best is None else f" (its run's best: {score_value(best)})")
    )


def played(health: Row | None) -> str | None:
    """A row of `report health` in one line."""
    if health is None:
        return None
    failed, p95 = health["failed_sessions"], health["latency_p95_ms"]
    parts = many(health["sessions"], "session"), failed and f"{failed:,} failed"
    return ", ".join(filter(None, (*parts, p95 and f"p95 {number(p95)} ms", _outcomes(health))))


def _each_side(show: Callable[[Row, str], str | None]) -> Callable[[Row], str | None]:
    """For a row of `releases`, which has one model, or of `changes`, which has two."""

    def shown(row: Row) -> str | None:
        sides = [side for side in ("", "from_", "to_") if row.get(f"{side}model_hash")]
        texts = [show(row, side) for side in sides]
        return " -> ".join(dict.fromkeys(text or "?" for text in texts)) if any(texts) else None

    return shown


def _with_trend(row: Row) -> str | None:
    text = _each_side(trained)(row)
    is_clear = row.get("training") in ("better", "worse")
    return f"{text}: {row['training']}" if is_clear else text


def runs_in(lineage: Iterable[Row]) -> list[Row]:
    """One row for each run, where `lineage` has one for each of its releases."""
    runs = {(row["run_hash"], row["behavior_hash"], row["run_id"]): row for row in lineage}
    return [row for row in runs.values() if row["run_hash"]]


def settings(run: Row) -> list[tuple[str, str]]:
    stated = json.loads(run["settings"] or "{}").items()
    texts = ((k, v if isinstance(v, str) else json.dumps(v)) for k, v in stated if v is not None)
    return [(_HASH.sub(r"\1", key), _HASH.sub(r"\1", value)) for key, value in texts]


def _both(show: Callable[[Row, str], object]) -> Callable[[Row], str]:
    """One value if two releases agree on it, and else both."""

    def shown(row: Row) -> str:
        sides = (show(row, side) for side in ("from_", "to_") if row[f"{side}verdict"])
        return " -> ".join(dict.fromkeys("?" if value is None else str(value) for value in sides))

    return shown


def model(row: Row, side: str = "") -> str | None:
    """The name of the model's file if that is known, and the start of its hash."""
    file, short = row.get(f"{side}model_name"), short_hash(row[f"{side}model_hash"])
    if file:
        return f"{clip(file, _FILE_NAME_LENGTH)} {short}"
    return short or ("(none)" if row.get(f"{side}verdict") or "failures" in row else None)


def cause_and_advice(problem: Row) -> tuple[str, str]:
    """A message is the cause, and then what to do. The cause gets the names that it lacks."""
    cause, _, advice = problem["message"].partition(". ")
    if problem["kind"] == "rejection" and problem["location_hash"]:
        cause = f"{'The line' if problem['line'] else 'It'} {cause}"
    if short := short_hash(problem["model_hash"]):
        cause = cause.replace(short, model(problem) or short)
        if (
            problem["culprit_hash"]
            and not problem["culprit"]
            and problem["code"] == "model-missing"
        ):
            cause += f" (the project's file of that name has the model {short})"
    if problem["release"] and problem["location_hash"]:  # Those of no file name it themselves.
        cause = f"Release {problem['release']}: {cause}"
    return f"{cause}: {problem['culprit']}" if problem["culprit"] else cause, advice


def _failed(row: Row) -> str:
    reasons = ", ".join(row["failures"])
    return f"{row['failed_sessions']:,} ({reasons})" if reasons else "0"


def _slow(row: Row) -> str | None:
    if row["slow_sessions"] is None:
        return None
    return f"{row['slow_sessions']:,} (over {number(row['latency_budget_ms'])} ms)"


def _observations(row: Row) -> str | None:
    """What the game gives the model, and whether that is what it takes."""
    given, takes = row["observation_sizes"], row["model_observation_size"]
    fit = "not compared" if takes is None else "fits" if given == [takes] else f"TAKES {takes}"
    return f"{clip(' or '.join(map(str, given)), _NAME_LENGTH)} ({fit})" if given else None


def _outcomes(row: Row) -> str:
    means = [
        f"{clip(key, _NAME_LENGTH)} {number(mean)}{'*' * (key in row['best_at'])}"
        for key, mean in row["outcomes"].items()
    ]
    rest = len(means) - _OUTCOMES_SHOWN
    return ", ".join(means[:_OUTCOMES_SHOWN] + [f"and {rest} more"] * (rest > 0))


def _interval(row: Row) -> str:
    if row["low"] is None:
        return "not compared"
    return " to ".join(f"{'+' * (row[end] > 0)}{number(row[end])}" for end in ("low", "high"))


def other_games(row: Row) -> str:
    """A row of `models` names one of its games, and counts them all."""
    count = row.get("games", 0) - 1
    return f" and {count:,} more" if count > 0 else ""


def has_several_games(rows: Iterable[Row]) -> bool:
    return len({row.get("game_hash") for row in rows} - {None}) > 1


def project(row: Row) -> str | None:
    path = row["project"]
    folder = path and clip(re.split(r"[/\\]", path)[-1], _NAME_LENGTH)
    return folder or short_hash(row["project_hash"])


_DERIVED: dict[str, Callable[[Row], object]] = {
    "model": model,
    "from_model": lambda row: model(row, "from_"),
    "to_model": lambda row: model(row, "to_"),
    "agents": lambda row: row["agent_count"],
    "agent_counts": _both(lambda row, side: row[f"{side}agent_count"]),
    "verdict": verdict,
    "verdicts": _both(verdict),
    "commit": lambda row: row["commit_id"] and row["commit_id"][:_COMMIT_DIGITS],
    "released": lambda row: row["released_at"][:10],
    "started": lambda row: minute(row["started_at"]),
    "trainer": lambda row: " ".join(filter(None, (row["trainer"], row["trainer_version"]))),
    "score": score,
    "best": _best,
    "continues": continues,
    "file": lambda row: "gone" if row["has_file"] == 0 else None,
    "trained": _with_trend,
    "players": _each_side(lambda row, side: played(row[f"{side}played"])),
    "game": lambda row: (name(row, "game") or "(unknown)") + other_games(row),
    "behavior": lambda row: name(row, "behavior"),
    "run": lambda row: name(row, "run"),
    "project": project,
    "location": location,
    "weights": lambda row: size(row["weight_size_bytes"]),
    "file_size": lambda row: size(row["file_size_bytes"]),
    "change": _change,
    "severity": lambda row: "rejected" if row["kind"] == "rejection" else row["severity"],
    "certain": lambda row: "yes" if row["is_certain"] else "no: its project has unread files",
    "release": lambda row: (row["release"] or "(unknown)") + " (editor)" * row.get("in_editor", 0),
    "share": lambda row: None if row["share"] is None else f"{row['share']:6.1%}",
    "in_release": lambda row: {1: "yes", 0: "NO", None: "unknown"}[row["in_release"]],
    "message": lambda row: ". ".join(filter(None, cause_and_advice(row))),
    "occurred_at": lambda row: row["occurred_at"][:19].replace("T", " "),
    "arrived": lambda row: row["recorded_at"][:19].replace("T", " "),
    "sent_by": lambda row: " on ".join(filter(None, (row["release"], row["platform"]))),
    "first_day": lambda row: row["first_seen"][:10],
    "last_day": lambda row: row["last_seen"][:10],
    "failed": _failed,
    "p50_ms": lambda row: number(row["latency_p50_ms"]),
    "p95_ms": lambda row: number(row["latency_p95_ms"]),
    "p99_ms": lambda row: number(row["latency_p99_ms"]),
    "slow": _slow,
    "observations": _observations,
    "outcomes": _outcomes,
    "before": lambda row: number(row["from_value"]),
    "after": lambda row: number(row["to_value"]),
    "interval": _interval,
    "sessions_before": lambda row: row["from_sessions"],
    "sessions_after": lambda row: row["to_sessions"],
}
