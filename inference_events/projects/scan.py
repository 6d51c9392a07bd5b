"""What reading a project gives, for either engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from inference_events.projects.layouts import AgentLayout
from inference_events.projects.scripts.values import Line
from inference_events.records import Agent, ScriptLine, validating
from inference_events.records.errors import InputError, Reason, reading

MAX_OBJECTS = 2_000_000
MAX_NESTING = 64
CONFLICT_MARK = "\n<<<<<<< "

FaultKind = Literal[
    "not-included",
    "excluded",
    "gdignore",
    "letter-case",
    "absolute-path",
    "outside-project",
    "no-package",
    "web",
    "graphics-api",
]
Hindrance = Literal["sync-mode", "controller-mode", "no-sync", "heuristic-only", "no-requester"]


class BuildFault(NamedTuple):
    """Why a model that runs in the author's editor does not run in a clone or a built game."""

    kind: FaultKind
    # The presets, the platform or the path.
    culprit: str
    at: ScriptLine | None = None
    is_certain: bool = True


class Presence(NamedTuple):
    """Agents of one behavior in a scene or prefab, whether or not they ask a model."""

    location: Path
    behavior: str
    line: int | None
    hindrance: Hindrance | None


class Trial(NamedTuple):
    """What else came of running an agent's scene in the engine."""

    # Why the engine did not give the agent's sizes.
    failure: str = ""
    # One that came up elsewhere in the scene, and may have left the agent half set up.
    script_error: str = ""
    # The lengths that an observation had at other moments, by its key.
    other_lengths: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class LocatedAgent:
    """Equal agents in one scene or prefab."""

    agent: Agent
    location: Path
    # None where scripts spawn the agents, so that the scene does not say how many.
    agent_count: int | None = 1
    # The model as the project spells it, empty if none is set, and the file if that exists.
    model_reference: str = ""
    model_path: Path | None = None
    # If that is missing, the project's files of the same name, by their paths within it.
    namesakes: tuple[str, ...] = ()
    # False for a path that a scene keeps while it trains.
    is_use: bool = True
    # The scene cannot run without the model.
    needs_model: bool = False
    # A prefab or scene that other files build on, and may give another model.
    is_base: bool = False
    line: int | None = field(default=None, compare=False)
    # A script puts this model in the place of the agent's own.
    is_swapped_in: bool = False
    # False where the scripts leave open whether this agent ever runs this model.
    is_certain: bool = True
    # The model is that of Godot's Sync node, which loads it although the agent has its own.
    is_for_sync: bool = False
    # Its object has several Behavior Parameters.
    is_ambiguous: bool = False
    # Where a script chooses the model, if its choice could not be worked out.
    model_line: ScriptLine | None = None
    # Only if it was asked for. Agents then count as equal only if their layouts are too.
    layout: AgentLayout | None = None
    # The game runs its models in other files, as beside a test scene or an unused sample.
    is_spare: bool = False
    build_faults: tuple[BuildFault, ...] = ()
    # None unless the engine was asked.
    trial: Trial | None = None

    @property
    def wants_model(self) -> bool:
        return self.is_use and bool(self.model_reference or self.needs_model or self.model_line)

    @property
    def is_in_game(self) -> bool:
        """Whether a fault of this agent is a fault of the game."""
        return self.is_use and not self.is_spare


@dataclass
class Scan:
    located_agents: list[LocatedAgent] = field(default_factory=list)
    referenced_models: set[Path] = field(default_factory=set)
    errors: dict[str, InputError] = field(default_factory=dict)
    # Scenes and prefabs whose agents are not known, or not all of them.
    unread: set[Path] = field(default_factory=set)
    # Of a Unity project. `0.x` is an SDK from before 1.0, which the project holds as scripts.
    ml_agents_version: str | None = None
    # Godot's controllers in scenes that name no model, worked out only when asked for.
    idle_agents: Callable[[], list[LocatedAgent]] = list
    # Only with layouts.
    presences: list[Presence] = field(default_factory=list)
    # Whether a build loads each of the `locations` as it is. None where no setting says.
    in_build: dict[Path, bool | None] = field(default_factory=dict)

    @property
    def locations(self) -> set[Path]:
        located = {item.location for item in self.located_agents}
        return located | {item.location for item in self.presences}

    @contextmanager
    def surviving(self, path: Path) -> Iterator[None]:
        """Note a failure to read `path`, so that the rest of the project is still read."""
        try:
            with reading(path), validating("agent", "Correct that value in the editor."):
                try:
                    yield
                except RecursionError:
                    raise too_deep() from None
        except InputError as error:
            self.fail(path, error)

    def fail(self, path: Path, error: InputError) -> None:
        self.errors.setdefault(str(error), error)
        self.unread.add(path)


def script_line(line: Line | None) -> ScriptLine | None:
    return line and ScriptLine(file=str(line.path), line=line.number)


def merge_conflict() -> InputError:
    return InputError(Reason.CORRUPT, "has an unresolved merge conflict", "Resolve it.")


def too_deep() -> InputError:
    problem = f"nests more than {MAX_NESTING} files, or its hierarchy is too deep to follow"
    return InputError(Reason.TOO_LARGE, problem, "Flatten it in the editor.")


def too_many_objects() -> InputError:
    problem = f"expands to more than {MAX_OBJECTS:,} objects"
    return InputError(Reason.TOO_LARGE, problem, "Split it in the editor.")
