"""What a graph says of its agent. A convention is a module and a line in `_FRAMEWORKS`."""

from inference_events.formats.graph import ModelFile
from inference_events.frameworks import generic, godot_rl, ml_agents
from inference_events.frameworks.interface import Interface

_FRAMEWORKS = [(ml_agents.matches, ml_agents.read), (godot_rl.matches, godot_rl.read)]


def read_interface(file: ModelFile) -> Interface:
    read = next((read for matches, read in _FRAMEWORKS if matches(file.graph)), generic.read)
    return read(file)
