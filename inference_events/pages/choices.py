"""The form of filters at the top of each page, and the filters in words."""

from dataclasses import dataclass

from inference_events.pages.address import FILTERS, Address, in_address
from inference_events.pages.cells import Cells
from inference_events.pages.outline import Outline
from inference_events.reports.display import clip, minute, short_hash
from inference_events.reports.health.rollout import key_of
from inference_events.store.filters import Filters

# The time menu's value while the fields for dates decide.
DATES = "dates"

_MAX_OPTIONS = 200
_NAME_LENGTH = 60
_AGES = {"1d": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days", "365d": "year"}


@dataclass(frozen=True)
class Choices:
    """`menus` gives each one's options by their values. `others` are the filters that have none."""

    menus: dict[str, dict[str, str]]
    chosen: dict[str, str]
    others: dict[str, str]
    dropped: list[str]


def choices(address: Address, filters: Filters, outline: Outline, cells: Cells) -> Choices:
    chosen, words = address.chosen, in_words(address, filters, outline, cells)
    game = outline.game(filters)
    if game and "game" in chosen:
        chosen["game"] = in_address(game)
    own = outline.within(game)
    if typed := chosen.get("release"):
        chosen["release"] = own.releases.get(key_of(typed), typed)
    chosen["time"] = time_of(address)
    titles = {in_address(key): cells.of(row, "game").title for key, row in outline.games.items()}
    menus = {
        "game": dict(sorted(titles.items(), key=lambda item: item[1].casefold())),
        "release": {name: name for name in own.releases.values()},
        "platform": {name: name for name in own.platforms},
        "time": {age: f"Last {length}" for age, length in _AGES.items()},
    }
    if chosen["time"] == DATES:
        span = " ".join(words[name] for name in ("since", "until") if name in words)
        menus["time"][DATES] = span[:1].upper() + span[1:]
    for name, options in menus.items():
        menus[name] = dict(list(options.items())[:_MAX_OPTIONS])
        if value := chosen.get(name):
            menus[name].setdefault(value, options.get(value, value))
    others = {name: text for name, text in words.items() if name in ("device", "behavior", "model")}
    dropped = [name for name in (address.get("dropped") or "").split() if name in FILTERS]
    return Choices(menus, chosen, others, dropped)


def time_of(address: Address) -> str:
    """What the time menu shows."""
    since = address.get("since") or ""
    return DATES if address.get("until") or (since and since not in _AGES) else since


def in_words(
    address: Address | None, filters: Filters, outline: Outline, cells: Cells
) -> dict[str, str]:
    """Each filter that was chosen, by its name in `Filters`."""
    since, before = map(minute, filters.times)
    typed = address.chosen if address else {}
    game, age = outline.game(filters), _AGES.get(typed.get("since", ""))
    used = (row["model_hash"] or "" for row in outline.setups)
    model = filters.model and next((key for key in used if key.startswith(filters.model)), None)
    values = {
        "game": cells.of(outline.games[game], "game").title if game else filters.game,
        "release": filters.release,
        "platform": filters.platform,
        "device": filters.device,
        "behavior": filters.behavior,
        "model": cells.model(model).title if model else short_hash(filters.model),
        "origin": filters.origin,
        "labels": ", ".join(f"{key}={value}" for key, value in filters.labels.items()),
    }
    words = {name: f"{name} {clip(text, _NAME_LENGTH)}" for name, text in values.items() if text}
    if address and "game" not in typed:
        words.pop("game", None)
    if since or "since" in typed:
        words["since"] = f"the last {age}" if age else f"from {typed.get('since', since)}"
    if before or "until" in typed:
        words["until"] = f"up to {typed['until']}" if address else f"before {before}"
    return words
