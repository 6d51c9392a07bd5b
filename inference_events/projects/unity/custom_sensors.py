"""The sensors that a project's own component creates, from its `CreateSensors()`."""

from inference_events.projects.scripts.values import Array, Instance, Line, Unknown, Value, as_count
from inference_events.projects.unity.engine import Engine, Placed, argument, settled
from inference_events.projects.unity.observables import Found
from inference_events.projects.unity.sensors import built_in_sensors, sensor_of
from inference_events.records import ObservationSpec, SensorType

FACTORIES = ("CreateSensors", "CreateSensor", "GetGridSensors")
_UNREAD = ObservationSpec(sensor_type="unknown")
_GRIDS = ("GridSensorBase", "OneHotGridSensor", "CountingGridSensor")


class DoubtError(Exception):
    def __init__(self, value: Value, fallback: Line) -> None:
        self.line = value.line if isinstance(value, Unknown) else fallback


def custom_sensors(placed: Placed) -> Found:
    line = placed.line
    found = line and settled(placed, lambda engine, this: _Reader(engine, placed, line).read(this))
    return found or Found([_UNREAD], line)


class _Reader:
    def __init__(self, engine: Engine, placed: Placed, line: Line) -> None:
        self._engine = engine
        self._placed = placed
        self._line = line

    def read(self, this: Instance) -> Found:
        factory = next(filter(self._placed.overrides, FACTORIES), "")
        made = self._engine.call_method(this, factory, self._line)
        try:
            items = (made,) if factory == "CreateSensor" else self._items(made)
            sensors = [sensor for item in items for sensor in self._sensors(item)]
        except DoubtError as doubt:
            return Found([_UNREAD], doubt.line)
        if factory == "GetGridSensors":
            stacks = self._placed.component.fields().number("ObservationStacks", 1)
            sensors = [sensor.stacked(stacks) for sensor in sensors]
        return Found(sensors)

    def _sensors(self, made: Value) -> list[ObservationSpec]:
        if not isinstance(made, Instance):
            raise DoubtError(made, self._line)
        if made.engine_type == "built-in":
            return built_in_sensors(self._placed)
        if made.engine_type == "StackingSensor":
            stacks = self._count(argument(made, 1, "numStackedObservations"))
            return [item.stacked(stacks) for item in self._sensors(argument(made, 0, "wrapped"))]
        sensor_type, name, shape = self._described(made)
        return [sensor_of(sensor_type, name if isinstance(name, str) else None, shape)]

    def _described(self, made: Instance) -> tuple[SensorType, Value, tuple[int, ...]]:
        def counts(*places: tuple[int, str]) -> tuple[int, ...]:
            return tuple(self._count(argument(made, *place)) for place in places)

        match made.engine_type:
            case "VectorSensor":
                shape = counts((0, "observationSize"))
                return "vector", argument(made, 1, "name") or f"VectorSensor_size{shape[0]}", shape
            case "BufferSensor":
                shape = counts((0, "maxNumberObs"), (1, "obsSize"))
                return "buffer", argument(made, 2, "name"), shape
            case "CameraSensor":
                is_gray, *size = counts((3, "grayscale"), (2, "height"), (1, "width"))
                return "camera", argument(made, 4, "name"), (1 if is_gray else 3, *size)
            case kind if kind in _GRIDS:
                return "grid", argument(made, 0, "name"), self._grid_shape(made)
        return "unknown", self._engine.call_method(made, "GetName", self._line), self._shape(made)

    def _grid_shape(self, made: Instance) -> tuple[int, ...]:
        size = argument(made, 2, "gridSize")
        if not isinstance(size, tuple) or len(size) != 3:
            raise DoubtError(size, self._line)
        depth: Value = 1
        if self._engine.library.function(made.script, "GetCellObservationSize"):
            depth = self._engine.call_method(made, "GetCellObservationSize", self._line)
        elif made.engine_type != "GridSensorBase":
            depth = len(self._items(argument(made, 3, "detectableTags")))
        return tuple(map(self._count, (depth, size[0], size[2])))

    def _shape(self, made: Instance) -> tuple[int, ...]:
        """With its channels first. Before ML-Agents 3 they are stated last."""
        major = self._placed.ml_agents_major
        if self._engine.library.function(made.script, "GetObservationSpec"):
            sizes = self._sizes(self._engine.call_method(made, "GetObservationSpec", self._line))
        else:
            sizes = self._items(self._engine.call_method(made, "GetObservationShape", self._line))
            major = 1
        shape = tuple(map(self._count, sizes))
        if not shape or len(shape) > 3 or (len(shape) == 3 and major is None):
            raise DoubtError(None, self._line)
        return (shape[2], *shape[:2]) if len(shape) == 3 and major != 3 else shape

    def _sizes(self, spec: Value) -> tuple[Value, ...]:
        if isinstance(spec, Instance):
            match spec.engine_type:
                case "ObservationSpec.Vector":
                    return (argument(spec, 0, "length"),)
                case "ObservationSpec.VariableLength":
                    return argument(spec, 0, "obsSize"), argument(spec, 1, "maxNumObs")
                case "ObservationSpec.Visual":
                    names = ["height", "width"]
                    names.insert(0 if self._placed.ml_agents_major == 3 else 2, "channels")
                    return tuple(argument(spec, *place) for place in enumerate(names))
        raise DoubtError(spec, self._line)

    def _items(self, value: Value) -> tuple[Value, ...]:
        items = self._engine.state.content(value) if isinstance(value, Array) else None
        if not isinstance(items, tuple):
            raise DoubtError(items or value, self._line)
        return items

    def _count(self, value: Value) -> int:
        if (count := as_count(value)) is None:
            raise DoubtError(value, self._line)
        return count
