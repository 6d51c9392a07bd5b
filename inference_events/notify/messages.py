"""Problems as lines of a message, and what makes a problem the same one from run to run."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from inference_events.records.ids import digest
from inference_events.records.text import for_terminal
from inference_events.reports import display
from inference_events.reports.display import Row

# What is kept of a problem, to name it when it is resolved. The store gets no names this way.
SUBJECT = "code", "game_hash", "behavior_hash", "release", "location_hash", "outcome"

# Discord takes 2,000 characters with the title.
_MESSAGE_LENGTH = 1800
# Players choose a release's name, which must not call on a whole channel or become a link.
_ACTIVE = re.compile(r"[@<\]]|:(?=//)")
_NO_WIDTH = "\u200b"


class Notice(NamedTuple):
    subject: dict[str, Any]
    line: str


def notices(problems: Iterable[Row]) -> dict[int, Notice]:
    """By a key that stays as a problem's counts change. A log's rejected lines are one problem."""
    firsts: dict[int, Row] = {}
    counts: Counter[int] = Counter()
    for problem in problems:
        firsts.setdefault(key := _key(problem), problem)
        counts[key] += 1
    found = {}
    for key, problem in firsts.items():
        more = f" ({counts[key] - 1:,} more like it)" if counts[key] > 1 else ""
        # The message says these itself.
        brief = heading({**problem, "outcome": None, "release": None})
        text = f"{problem['severity']} {brief}: {display.cell(problem, 'message')}{more}"
        found[key] = Notice({name: problem.get(name) for name in SUBJECT}, text)
    return found


def _key(problem: Row) -> int:
    same = [problem[name] for name in ("code", "game_hash", "behavior_hash")]
    if "about" in problem:
        return digest(*same, problem["about"], problem.get("outcome"))
    if problem["kind"] == "rejection":
        return digest(*same, problem["location_hash"])
    return digest(*same, *(problem[name] for name in ("model_hash", "culprit_hash", "message")))


def heading(subject: Row) -> str:
    release = subject["release"] and f"release {subject['release']}"
    names = display.name(subject, "game"), display.name(subject, "behavior"), release
    where = ", ".join(filter(None, (*names, subject.get("outcome"), display.location(subject))))
    return f"{subject['code']} ({where})" if where else str(subject["code"])


def in_messages(lines: Mapping[int, str]) -> Iterator[tuple[list[int], str]]:
    """As few as will hold the lines, each with the keys of its own."""
    keys: list[int] = []
    text = ""
    for key, line in lines.items():
        line = display.clip(_ACTIVE.sub(rf"\g<0>{_NO_WIDTH}", for_terminal(line)), _MESSAGE_LENGTH)
        if keys and len(text) + len(line) > _MESSAGE_LENGTH:
            yield keys, text.rstrip()
            keys, text = [], ""
        keys.append(key)
        text += f"{line}\n\n"
    if keys:
        yield keys, text.rstrip()
