"""The sensors that each of ML-Agents' components creates. A shape is never invented."""

from collections.abc import Callable
from math import prod

from inference_events.projects.unity import bodies, match3
from inference_events.projects.unity.engine import Placed
from inference_events.projects.unity.fields import Fields
from inference_events.records import ObservationSpec, SensorType

_FLAGS_BY_RANK = {1: (1,), 2: (4, 1), 3: (1, 2, 2)}
_COMPRESSED_VISUAL = 2


def built_in_sensors(placed: Placed) -> list[ObservationSpec]:
    """Nothing for a component that neither is nor extends one of ML-Agents' sensors."""
    create = _SENSORS.get(placed.kind)
    return create(placed.component.fields(), placed) if create else []


def unity_order(sensor: ObservationSpec) -> tuple[object, ...]:
    # Where a sensor of unknown name sorts. A custom sensor could be anywhere, and is put first.
    start = "ObservableAttribute:" if sensor.sensor_type == "reflection" else ""
    return name_order(sensor.name or start)


def name_order(name: str) -> tuple[object, ...]:
    """.NET's invariant culture: punctuation, digits, letters, and lower case first in a tie."""
    ranks = [(char.isalnum(), char != " ", char != "_", char) for char in name.lower()]
    return ranks, name.swapcase()


def sensor_of(
    sensor_type: SensorType,
    name: str | None,
    shape: tuple[int, ...] | None,
    *,
    is_png: bool = False,
    is_goal: bool = False,
) -> ObservationSpec:
    return ObservationSpec(
        name=name,
        shape=shape,
        sensor_type=sensor_type,
        compression="png" if is_png else "none",
        observation_type="goal_signal" if is_goal else "default",
        dimension_flags=_FLAGS_BY_RANK.get(len(shape)) if shape else None,
    )


def _stacked(sensor: ObservationSpec, fields: Fields) -> list[ObservationSpec]:
    return [sensor.stacked(fields.number("ObservationStacks", 1))]


def _vector(fields: Fields, _: Placed) -> list[ObservationSpec]:
    size, is_goal = fields.number("ObservationSize"), fields.number("ObservationType") == 1
    unnamed = f"VectorSensor_size{size}" + ("_GoalSignal" if is_goal else "")
    name = fields.text("SensorName", "VectorSensor") or unnamed
    return _stacked(sensor_of("vector", name, (size,), is_goal=is_goal), fields)


def _rays(fields: Fields, _: Placed) -> list[ObservationSpec]:
    size = (fields.length("DetectableTags") + 2) * (2 * fields.number("RaysPerDirection", 3) + 1)
    name = fields.text("SensorName", "RayPerceptionSensor")
    return _stacked(sensor_of("ray_perception", name, (size,)), fields)


def _image(
    fields: Fields, sensor_type: SensorType, default_name: str, size: tuple[int, int] | None
) -> list[ObservationSpec]:
    sensor = sensor_of(
        sensor_type,
        fields.text("SensorName", default_name),
        size and (1 if fields.number("Grayscale") else 3, *size),
        is_png=fields.number("Compression", 1) == 1,
        is_goal=fields.number("ObservationType") == 1,
    )
    return _stacked(sensor, fields)


def _camera(fields: Fields, _: Placed) -> list[ObservationSpec]:
    size = fields.number("Height", 84), fields.number("Width", 84)
    return _image(fields, "camera", "CameraSensor", size)


def _render_texture(fields: Fields, placed: Placed) -> list[ObservationSpec]:
    size = placed.assets.texture_size(fields.guid("RenderTexture"))
    return _image(fields, "render_texture", "RenderTextureSensor", size)


def _buffer(fields: Fields, _: Placed) -> list[ObservationSpec]:
    shape = fields.number("MaxNumObservables"), fields.number("ObservableSize")
    return [sensor_of("buffer", fields.text("SensorName", "BufferSensor"), shape)]


def _grid(fields: Fields, _: Placed) -> list[ObservationSpec]:
    size = fields.number("GridSize.x", 16), fields.number("GridSize.z", 16)
    sensor = sensor_of(
        "grid",
        fields.text("SensorName", "GridSensor") + "-OneHot",
        (fields.length("DetectableTags"), *size),
        is_png=fields.number("CompressionType", 1) == 1,
    )
    return _stacked(sensor, fields)


def _match3(fields: Fields, placed: Placed) -> list[ObservationSpec]:
    name, form = fields.text("SensorName", "Match3 Sensor"), fields.number("ObservationType")
    shapes: dict[str, tuple[int, ...] | None] = {"cells": None, "special": None}
    if board := match3.board_of(placed):
        depths = {"cells": board.cell_types}
        if board.special_types:
            depths["special"] = board.special_types + 1
        grids = {part: (depth, board.rows, board.columns) for part, depth in depths.items()}
        shapes = {part: grid if form else (prod(grid),) for part, grid in grids.items()}
    return [
        sensor_of("match3", f"{name} ({part})", shape, is_png=form == _COMPRESSED_VISUAL)
        for part, shape in shapes.items()
    ]


def _physics_body(fields: Fields, placed: Placed) -> list[ObservationSpec]:
    name, size = bodies.name_and_size(fields, placed)
    return [sensor_of("physics_body", name, (size,) if size else None)]


_SENSORS: dict[str, Callable[[Fields, Placed], list[ObservationSpec]]] = {
    "VectorSensor": _vector,
    "RaySensor": _rays,
    "CameraSensor": _camera,
    "RenderTextureSensor": _render_texture,
    "BufferSensor": _buffer,
    "GridSensor": _grid,
    "Match3Sensor": _match3,
    "RigidBodySensor": _physics_body,
    "ArticulationBodySensor": _physics_body,
}
