"""What `get_obs()` returns against a model's inputs."""

from collections.abc import Iterator, Sequence

from inference_events.checks.case import Case
from inference_events.checks.findings import Code, error, info, listed, placed
from inference_events.checks.sensors import described, length, total_length, width_differs
from inference_events.records import Finding, ObservationSpec


def check_observations(case: Case) -> Iterator[Finding]:
    agent, ports = case.agent, case.model.interface.observation_specs
    if agent is None or not ports:
        return
    sensors, at = agent.observation_specs, agent.observations_line
    keys = agent.observation_keys if sensors is None else [sensor.name for sensor in sensors]
    # A spec file may give any names to the sensors that feed a lone input.
    is_by_name = bool(keys) and (
        len(ports) > 1 or (agent.framework is not None and all(keys or ()))
    )
    if is_by_name and (absent := [port.name for port in ports if port.name not in (keys or ())]):
        problem = f"The model reads {listed(absent)}, but get_obs() returns {listed(keys or ())}"
        advice = f"The plugin feeds each input from the key of its name. Return {listed(absent)}."
        code: Code = "observation-key" if agent.observation_keys else "observation-shape"
        yield error(code, problem, advice, at=at)
    elif sensors is not None:
        yield from (placed(item, at) for item in _compare(sensors, ports, is_by_name))
    elif at:
        problem = "The length of get_obs() depends on the running game at this line"
        advice = f"Make sure that it returns what the model takes: {described(ports)}."
        yield info("observation-unknown", problem, advice, at=at)
    elif agent.framework == "godot-rl":
        advice = (
            "No script was found that defines get_obs(). Make sure that it returns as many values."
        )
        yield info("observation-inputs", f"The model takes {described(ports)}", advice)


def _compare(
    sensors: Sequence[ObservationSpec], ports: Sequence[ObservationSpec], is_by_name: bool
) -> Iterator[Finding]:
    """Keys that the model has no input for are not sent, and do no harm."""
    for port in ports:
        feeding = [sensor for sensor in sensors if not is_by_name or sensor.name == port.name]
        known = [sensor for sensor in feeding if length(sensor) is not None]
        total, width = total_length(known), length(port)
        if width is None or total == width:
            continue
        if total < width and len(known) < len(feeding):
            problem = f"The model's {port.name} leaves {width - total} values for unsized sensors"
            yield info("observation-unknown", problem, "State their shapes to have them compared.")
        else:
            yield width_differs(known, port.name, width)
