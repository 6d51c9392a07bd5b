"""What `get_obs()` returns against a model's inputs."""

from collections.abc import Iterator, Sequence

from inference_events.checks.case import Case
from inference_events.checks.findings import error, info
from inference_events.checks.sensors import RETRAIN, described, length, width_differs
from inference_events.records import Finding, ObservationSpec


def check_observations(case: Case) -> Iterator[Finding]:
    ports = case.model.interface.observation_specs
    if not case.follows("godot-rl") or case.agent is None or not ports:
        return
    if case.agent.observation_specs is not None:
        yield from _compare(case.agent.observation_specs, ports, case.agent.framework is None)
    elif case.agent.framework == "godot-rl":
        advice = "Make sure that get_obs() returns as many values: only the running game knows."
        yield info("observation-inputs", f"The model takes {described(ports)}", advice)


def _compare(
    sensors: Sequence[ObservationSpec], ports: Sequence[ObservationSpec], is_spec: bool
) -> Iterator[Finding]:
    """Each key of `get_obs()` feeds the input of its name. A spec may name a lone one freely."""
    is_by_name = len(ports) > 1 or (not is_spec and all(sensor.name for sensor in sensors))
    if is_by_name and {sensor.name for sensor in sensors} != {port.name for port in ports}:
        problem = f"The agent gives {described(sensors)}, but the model takes {described(ports)}"
        yield error("observation-shape", problem, f"Inputs are fed by name. {RETRAIN}")
        return
    for port in ports:
        feeding = [sensor for sensor in sensors if len(ports) == 1 or sensor.name == port.name]
        known = [sensor for sensor in feeding if length(sensor) is not None]
        total, width = sum(length(sensor) or 0 for sensor in known), length(port)
        if width is None or total == width:
            continue
        if total < width and len(known) < len(feeding):
            problem = f"The model's {port.name} leaves {width - total} values for unsized sensors"
            yield info("observation-unknown", problem, "State their shapes to have them compared.")
        else:
            yield width_differs(known, port.name, width)
