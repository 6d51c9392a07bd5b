"""The ways in which git keeps a file from a clone, and what to do about each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from inference_events.checks.findings import error, listed
from inference_events.checks.results import shown
from inference_events.files.tracking import Rule
from inference_events.records import Finding

Kind = Literal["ignored", "absent", "untracked", "renamed", "text", "pointer"]

FROM_THE_AUTHOR = "In the copy where the agent works, run `git add --force` on it, and commit."
AS_BINARY = (
    "Mark it as binary in the last line of .gitattributes, as with `*.onnx binary`. Then, in the "
    "copy where it works, run `git add --renormalize` on it and on .gitattributes, and commit."
)
TRACK_IN_LFS = "Run `git lfs track` on it, and commit .gitattributes."

_WORDING: dict[Kind, tuple[str, str]] = {
    "ignored": (
        "Git ignores what the agent needs, so a clone will lack it",
        "Run `git add --force` on each such file, and commit. Correct the rule too, or it will "
        "hide the next one.",
    ),
    "absent": (
        "Git ignores a file that the agent may need, and this copy lacks it",
        FROM_THE_AUTHOR,
    ),
    "untracked": (
        "Git has only one of two files that belong together, so a clone will lack the other",
        "Run `git add` on it.",
    ),
    "renamed": (
        "Git has missed a change of letter case, so a clone will have the old name",
        "Run `git rm --cached` on the old name and `git add` on the new one, and commit.",
    ),
    "text": ("Git takes the model for text, and changing its line ends damages it", AS_BINARY),
    "pointer": (
        "Git has only an LFS pointer to the model, and no attribute tells a clone to fetch it",
        TRACK_IN_LFS,
    ),
}


class Fault(NamedTuple):
    kind: Kind
    path: Path
    # Such as the rule that ignores it.
    detail: str = ""
    # False where a clone may work all the same.
    is_certain: bool = True


def finding_of(kind: Kind, faults: Sequence[Fault]) -> Finding:
    details = dict.fromkeys(item.detail for item in faults)
    parts = (named([item.path for item in faults if item.detail == d], d) for d in details)
    return error("ignored-by-git", *_WORDING[kind], "; ".join(parts))


def named(paths: Sequence[Path], detail: str = "") -> str:
    names = listed(dict.fromkeys(map(shown, paths)))
    return f"{names} ({detail})" if detail else names


def by(rule: Rule) -> str:
    return f"by {rule.pattern} in {shown(rule.file)}:{rule.line}"
