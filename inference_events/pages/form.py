"""From the submitted form of filters to the address that it means, which always has a page.

Without a script, one field cannot clear another. So the form also sends the filters that it `was`
showing, and what has changed since wins over what has not.
"""

from contextlib import suppress
from dataclasses import replace

from inference_events.pages.address import Address
from inference_events.pages.choices import DATES, time_of
from inference_events.pages.outline import Outline
from inference_events.records.privacy import Privacy, bare_behavior
from inference_events.records.times import parse_since, parse_until
from inference_events.reports.health.rollout import key_of

_TIMES = "since", "until"


def is_submitted(address: Address) -> bool:
    return "was" in address.parameters


def settled(form: Address, outline: Outline, privacy: Privacy) -> str:
    was = Address.parse(form.path, (form.get("was") or "").removeprefix("?"))
    asked = {key: text for key, text in form.asked.items() if key not in ("was", "time", *_TIMES)}
    new, old = (_game(item, outline, privacy) for item in (Address(form.path, asked), was))
    path, dropped = form.path, []
    if "game" in asked:
        asked.pop("of", None)
    if new != old:
        asked = {key: text for key, text in asked.items() if key not in ("from", "to")}
        own = outline.within(new)
        dropped = [name for name, text in asked.items() if not _has(own, name, text, privacy)]
        section, _, subject = path[1:].partition("/")
        if section == "behaviors" and subject and not _has(own, "behavior", subject, privacy):
            path = "/behaviors"
    times = _times(form, was)
    dropped += _unusable(times)
    kept = {key: text for key, text in (asked | times).items() if key not in dropped}
    return str(Address(path, kept | ({"dropped": " ".join(dropped)} if dropped else {})))


def _game(address: Address, outline: Outline, privacy: Privacy) -> str | None:
    games = {key: text for key, text in address.parameters.items() if key in ("game", "of")}
    return outline.game(replace(address, parameters=games).filters(privacy))


def _has(game: Outline, name: str, text: str, privacy: Privacy) -> bool:
    match name:
        case "release":
            return key_of(text) in game.releases
        case "platform":
            return text in game.platforms
        case "device":
            return any(row["inference_device"] == text for row in game.setups)
        case "behavior" | "model":
            starts = text.lower(), privacy.hash(bare_behavior(text))
            hashes = (row[f"{name}_hash"] or "" for row in game.setups)
            return any(item.lower().startswith(starts) for item in hashes)
    return True


def _times(form: Address, was: Address) -> dict[str, str]:
    time = form.get("time") or ""
    times = {name: was.get(name) for name in _TIMES}
    if time not in (time_of(was), DATES):
        times = {"since": time, "until": None}
    times |= {name: form.get(name) or None for name in _TIMES if form.get(name) != was.day(name)}
    if not times["since"] and time != DATES:
        times["since"] = time
    given = {name: text for name, text in times.items() if text}
    since, until = map(Address(form.path, given).day, _TIMES)
    return {"since": until, "until": since} if since and until and since > until else given


def _unusable(times: dict[str, str]) -> list[str]:
    """What is no time, and a start that is not before the end."""
    ends = {}
    for name, parse in zip(_TIMES, (parse_since, parse_until), strict=True):
        with suppress(KeyError, ValueError, OverflowError):
            ends[name] = parse(times[name])
    if len(ends) == 2 and ends["since"] >= ends["until"]:
        del ends["since"]
    return [name for name in times if name not in ends]
