"""The settings file of the current folder, and the commands `init` and `trust`."""

import hashlib
import json
import os
import re
from itertools import accumulate
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from inference_events.cli.render import say, tell
from inference_events.records.errors import InputError, Reason, reading

if TYPE_CHECKING:
    from inference_events.files.settings_file import SettingsFile

FILE_NAME = "inference-events.toml"

# A URL, a connection string, a drive or a home folder.
_NOT_A_PLAIN_PATH = re.compile(r"[:=]|^~")
_TEMPLATE = """\
# Settings of inference-events, for this folder and all below it.
# Flags win over environment variables, and those over this file.
# Keep secrets out of it: they go into PGPASSWORD and INFERENCE_EVENTS_HASH_KEY.

{game}
# A SQLite file, counted from this folder, or a postgresql:// URL without its password.
{store}
# Whether to store names and paths as clear text, beside their hashes.
{keep_names}
# Findings that `check` should let pass. Give a code, a path or a fingerprint, and a reason.
# [[ignore]]
# code = "model-missing"
# path = "Assets/Prototypes/"
# reason = "These agents are not trained yet."

# What `report problems` should hold players' sessions against.
# [behaviors.Driver]
# latency_budget_ms = 2.0
# outcomes = {{ won = "higher", lap_seconds = "lower" }}
# What its training runs are judged by, if not by the score that suits each.
# score = "episode_length"
"""


class Found(NamedTuple):
    path: Path
    settings: "SettingsFile"

    def store(self) -> str | None:
        """Raises unless it is a file below the settings file, or one that the user has trusted."""
        store = self.settings.store
        if store and not (self.is_below(store) or _trust_mark(self.path, store).is_file()):
            problem = "names a store outside its own folder, which you have not trusted"
            advice = (
                "If that store is yours, run `inference-events trust` once. "
                "In CI, give it as INFERENCE_EVENTS_DB or --db."
            )
            raise InputError(Reason.INVALID_VALUE, problem, advice, store).at(self.path)
        if store is None or _NOT_A_PLAIN_PATH.search(store):
            return store
        return os.path.normpath(self.path.parent / store.replace("\\", "/"))

    def is_below(self, store: str) -> bool:
        """Nothing is resolved, since Windows would log in to a host that a link names."""
        spelled, place = PureWindowsPath(store), self.path.parent
        if _NOT_A_PLAIN_PATH.search(store) or spelled.anchor or ".." in spelled.parts:
            return False
        steps = accumulate(spelled.parts, Path.joinpath, initial=place)
        return not any(map(os.path.islink, steps))


def find_settings() -> Found | None:
    with reading("."):
        here = Path.cwd()
    for folder in (here, *here.parents):
        if os.path.lexists(path := folder / FILE_NAME):
            from inference_events.files.settings_file import read_settings

            return Found(path, read_settings(path))
    return None


def game_of_settings(*paths: str | Path) -> str | None:
    """`paths` are what the game is for. One in another project is most likely a slip."""
    found = find_settings()
    if found is None or found.settings.game is None:
        return None
    from inference_events.files.folders import project_root

    for path in paths:
        project, own = project_root(os.path.realpath(path)), found.path.parent
        if project and not (Path(project[1]).is_relative_to(own) or own.is_relative_to(project[1])):
            warning = f"{path} gets the game of {found.path}. If it is another's, give --game."
            tell(f"warning: {warning}", color="yellow")
    return found.settings.game


def init(
    game: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The game. [default: the name in the project's settings]"
        ),
    ] = None,
    db: Annotated[
        str, typer.Option("--db", metavar="PATH|URL", help="The store, without a password.")
    ] = "inference-events.db",
    keep_names: Annotated[
        bool, typer.Option("--keep-names", help="Also store the clear text of names and paths.")
    ] = False,
) -> None:
    """Write inference-events.toml in the current folder."""
    from inference_events.files.settings_file import SettingsFile
    from inference_events.records import validating

    path = Path.cwd() / FILE_NAME
    given = {"game": _only_game() if game is None else game, "store": db, "keep_names": keep_names}
    with reading(FILE_NAME):
        with validating("settings file", "Change that option. A password goes into PGPASSWORD."):
            settings = SettingsFile.model_validate(given)
        values = settings.model_dump(include=set(given), exclude_none=True)
        lines = {key: f"{key} = {json.dumps(v, ensure_ascii=False)}\n" for key, v in values.items()}
        if os.path.lexists(path):
            raise InputError(Reason.CONFLICT, "is already there", "Edit it, or delete it first.")
        text = _TEMPLATE.format_map({"game": '# game = "Kart"\n'} | lines)
        # TOML spells text as JSON does, but for this one character.
        path.write_text(text.replace("\x7f", r"\u007f"), "utf-8", newline="\n")
    if not Found(path, settings).is_below(db):
        _trust(path, db.strip())
    named = f" for the game {settings.game}" if settings.game else ""
    say(f"Wrote {FILE_NAME}{named}. Commit it, and keep the store out of version control.")


def trust() -> None:
    """Let the settings file use the store that it names."""
    found = find_settings()
    if found is None or found.settings.store is None:
        problem = f"has no {FILE_NAME} that names a store, and nor has a folder above it"
        advice = "Run `inference-events init`."
        raise InputError(Reason.INVALID_VALUE, problem, advice).at(Path.cwd())
    _trust(found.path, found.settings.store)
    say(f"{found.path} may now use the store {found.settings.store}")


def _only_game() -> str | None:
    from inference_events.files.folders import project_root, walk
    from inference_events.files.games import game_name

    if project := project_root(os.getcwd()):
        return game_name(*project)
    names = {game_name(item.engine, str(item.root)) for item in walk(Path.cwd()).projects}
    return names.pop() if len(names) == 1 else None


def _trust(path: Path, store: str) -> None:
    mark = _trust_mark(path, store)
    with reading(mark):
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_text(f"{path}\n{store}\n", "utf-8", "backslashreplace")


def _trust_mark(path: Path, store: str) -> Path:
    """In the user's own folder, where no clone can put one. It holds for this file and store."""
    name = hashlib.sha256(ascii((str(path), store)).encode()).hexdigest()
    return Path(typer.get_app_dir("inference-events"), "trusted", name)
