"""An agent's sensors against a model's inputs. Only shapes can be compared."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inference_events.checks.case import Case
from inference_events.checks.findings import counted, error, info, listed, placed, softened
from inference_events.checks.matching import left_over, same_sizes
from inference_events.checks.sensors import (
    RETRAIN,
    described,
    label,
    length,
    shape_differs,
    total_length,
    width_differs,
)
from inference_events.records import Finding, ObservationSpec, SensorType

_Specs = Sequence[ObservationSpec]

_VECTOR = "vector_observation"
_RECORD_A_DEMO = "To be sure, record a demonstration and check the model with it as --agent."
# Without a shape, these are still one sensor of a known rank. Any other may be several, or none.
_RANKS: dict[SensorType | None, int] = {
    "vector": 1,
    "ray_perception": 1,
    "physics_body": 1,
    "buffer": 2,
    "camera": 3,
    "render_texture": 3,
    "grid": 3,
}


def check_observations(case: Case) -> Iterator[Finding]:
    agent, ports = case.agent, case.model.interface.observation_specs
    if agent is None or agent.observation_specs is None:
        return
    sensors, at = agent.observation_specs, agent.observations_line
    errors, is_open = _differences(case, sensors, agent.may_have_more_sensors)
    if "observations" in agent.resized:
        yield from map(softened, errors)
        problem = "A script changes the agent's sensors while the game runs"
        yield info("observation-unknown", problem, _RECORD_A_DEMO, at=at)
        return
    # With its script absent, an agent may have no [Observable] member after all.
    unread = [s for s in sensors if length(s) is None and (at or s.sensor_type != "reflection")]
    rest = _unexplained(sensors, ports)
    if errors or not (unread or (is_open and rest)):
        yield from errors
    elif agent.demo_observations and not _differences(case, agent.demo_observations, False)[0]:
        problem = "Sizes that the scripts do not state were taken from a demonstration"
        yield info("observation-demo", problem, "Record it again whenever the sensors change.")
    else:
        yield placed(_unknown([sensor for sensor in sensors if length(sensor) is None], rest), at)


def _differences(case: Case, sensors: _Specs, is_open: bool) -> tuple[list[Finding], bool]:
    """The errors, and whether sensors that are not known may feed some of the inputs."""
    interface = case.model.interface
    ports = interface.observation_specs
    has_old_names = any(not str(port.name).startswith("obs_") for port in ports)
    is_api_2 = interface.api_version == 2 or (interface.api_version != 3 and has_old_names)
    if is_api_2:
        is_open |= not all(map(_rank, sensors))
    certain = _in_likely_order(
        [sensor for sensor in sensors if _rank(sensor) or not is_open], ports
    )
    return list((_compare_api_2 if is_api_2 else _compare_api_3)(certain, ports, is_open)), is_open


def _in_likely_order(sensors: _Specs, ports: _Specs) -> _Specs:
    """Unity sorts by name, so a sensor whose name is not known may stand anywhere."""
    loose = [s for s in sensors if s.name is None and s.sensor_type is not None]
    fixed, result = [s for s in sensors if s not in loose], []
    for port in ports if loose else ():
        if fixed and _fits(fixed[0], port):
            result.append(fixed.pop(0))
        elif match := next((s for s in loose if _fits(s, port)), None):
            result.append(loose.pop(loose.index(match)))
    return [*result, *loose, *fixed]


def _compare_api_3(sensors: _Specs, ports: _Specs, is_open: bool) -> Iterator[Finding]:
    names = [f"obs_{index}" for index in range(len(sensors))]
    return _compare(dict(zip(names, sensors, strict=True)), ports, is_open)


def _compare_api_2(sensors: _Specs, ports: _Specs, is_open: bool) -> Iterator[Finding]:
    """API 2 joins all flat sensors into one input, and numbers the images apart."""
    flat = [sensor for sensor in sensors if _rank(sensor) == 1]
    known = [sensor for sensor in flat if length(sensor) is not None]
    total = total_length(known)
    width = next((length(port) for port in ports if port.name == _VECTOR), 0)
    may_grow = is_open or len(known) < len(flat)
    if width is not None and (total > width or (total < width and not may_grow)):
        yield width_differs(known, _VECTOR, width)
    tables = {f"obs_{i}": sensor for i, sensor in enumerate(sensors) if _rank(sensor) == 2}
    images = [sensor for sensor in sensors if (_rank(sensor) or 0) > 2]
    named = {f"visual_observation_{k}": sensor for k, sensor in enumerate(images)}
    yield from _compare(tables | named, [port for port in ports if port.name != _VECTOR], is_open)


def _compare(
    sensors: dict[str, ObservationSpec], ports: _Specs, is_open: bool
) -> Iterator[Finding]:
    """`sensors` are keyed by the input that each feeds, unless unread ones come between."""
    given = list(sensors.values())
    if is_open and left_over(given, ports, _fits) is not None:
        return
    names = [str(port.name) for port in ports]
    if len(given) != len(ports) or not (is_open or names == list(sensors)):
        more = " that can be read" if is_open else ""
        problem = (
            f"The agent has {counted(len(given), 'sensor')}{more} ({described(given)}), "
            f"but the model has {counted(len(ports), 'input')} for sensors ({described(ports)})"
        )
        if not is_open and (absent := [name for name in sensors if name not in names]):
            problem += f" and lacks {listed(absent)}"
        yield error("observation-shape", problem, RETRAIN)
        return
    unequal = [pair for pair in zip(given, ports, strict=True) if not _fits(*pair)]
    if unequal and Counter(s.shape for s in given) == Counter(port.shape for port in ports):
        yield error(
            "observation-shape",
            f"The agent gives {described(given)}, but the model takes these shapes in another "
            f"order: {described(ports)}",
            "Unity sorts sensors by name, and stacking renames them. Restore the names and stacks.",
        )
    else:
        yield from (shape_differs(sensor, port) for sensor, port in unequal)


def _unexplained(sensors: _Specs, ports: _Specs) -> list[ObservationSpec]:
    """The inputs, or the part of API 2's flat input, that no sensor of known shape feeds."""
    known = [sensor for sensor in sensors if length(sensor) is not None]
    rest = []
    if vector := next((port for port in ports if port.name == _VECTOR), None):
        width = (length(vector) or 0) - total_length(s for s in known if _rank(s) == 1)
        rest = [ObservationSpec(name=f"part of {_VECTOR}", shape=(width,))] if width > 0 else []
        known = [sensor for sensor in known if _rank(sensor) != 1]
    return rest + (left_over(known, [port for port in ports if port != vector], _fits) or [])


def _unknown(unread: _Specs, rest: _Specs) -> Finding:
    source = (
        listed(dict.fromkeys(map(label, unread))) if unread else "any sensor in an unread script"
    )
    return info(
        "observation-unknown",
        f"Only the running game knows the size of {source}; "
        f"the model leaves {described(rest) if rest else 'no input'} for that",
        "To have it compared, record a demonstration of this behavior and keep it in the project.",
    )


def _rank(sensor: ObservationSpec) -> int | None:
    return len(sensor.shape) if sensor.shape else _RANKS.get(sensor.sensor_type)


def _fits(sensor: ObservationSpec, port: ObservationSpec) -> bool:
    has_rank = not port.shape or _rank(sensor) in (None, len(port.shape))
    return has_rank and same_sizes(sensor.shape, port.shape)
