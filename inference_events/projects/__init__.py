"""Spec files, demos and projects to agents. Each reader is loaded only when it is needed."""

from os import PathLike
from pathlib import Path

from inference_events.files import DISK
from inference_events.files.folders import Project
from inference_events.projects.godot.headless.program import Godot
from inference_events.projects.namesakes import with_namesakes
from inference_events.projects.scan import LocatedAgent, Scan
from inference_events.records import Agent
from inference_events.records.errors import InputError, Reason, reading
from inference_events.records.privacy import bare_behavior

__all__ = ["Godot", "LocatedAgent", "Scan", "read_agent", "scan_project"]


def read_agent(
    path: str | PathLike[str],
    *,
    behavior: str | None = None,
    model: str | PathLike[str] | None = None,
) -> Agent:
    """Read the agent in a spec file, a prefab, a scene, a demo or a Godot controller script.

    Where the file holds several, `behavior` or else the path of their `model` picks one.
    Raises `InputError`.
    """
    path = Path(path)
    with reading(path):
        match path.suffix.lower():
            case ".prefab" | ".unity":
                from inference_events.projects.unity.project import read_file

                return _choose(read_file(path), behavior, model)
            case ".gd" | ".cs":
                from inference_events.projects.godot.project import read_script

                return read_script(path)
            case ".demo":
                from inference_events.projects import demo

                return demo.read(path)
        from inference_events.projects import spec_file

        return spec_file.read(path)


def scan_project(
    project: Project, *, with_layouts: bool = False, engine: Godot | None = None
) -> Scan:
    """Find every agent. A file that cannot be read goes into `Scan.errors`.

    With `engine`, the code of a Godot project is run.
    """
    if project.engine == "unity":
        from inference_events.projects.unity import project as unity

        found = unity.scan(project, with_layouts=with_layouts)
    else:
        from inference_events.projects.godot import project as godot

        found = godot.scan(project, with_layouts=with_layouts, engine=engine)
    found.located_agents = with_namesakes(project, found.located_agents)
    return found


def _choose(
    located_agents: list[LocatedAgent], behavior: str | None, model: str | PathLike[str] | None
) -> Agent:
    if not located_agents:
        advice = "Give a prefab with a Behavior Parameters component that is not Heuristic Only."
        raise InputError(Reason.INVALID_VALUE, "holds no agent", advice)
    named = [p for p in located_agents if behavior and p.agent.behavior == bare_behavior(behavior)]
    located_agents = named or located_agents
    using = [
        p for p in located_agents if model and p.model_path == Path(DISK.real_path(Path(model)))
    ]
    agents = {located.agent for located in using or located_agents}
    if len(agents) > 1:  # Two teams often differ in nothing but the names of their sensors.
        agents = set(map(_as_declared, agents))
    if len(agents) > 1:
        raise InputError(
            Reason.INVALID_VALUE,
            f"holds {len(agents)} different agents",
            "Pick one with --behavior, or describe it in a spec file.",
            ", ".join(sorted({str(agent.behavior) for agent in agents})),
        )
    return agents.pop()


def _as_declared(agent: Agent) -> Agent:
    """Without the names of its sensors, and without what its script does with the sizes."""
    specs = tuple(spec.model_copy(update={"name": None}) for spec in agent.observation_specs or ())
    update = {"observation_specs": specs, "observation_count": None, "unreachable_actions": ()}
    return agent.model_copy(update=update)
