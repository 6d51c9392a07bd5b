"""Stand-ins for the addon's files, for a project that keeps the addon out of its repository.

They state only what sizes depend on. A project's own copy is read instead wherever there is one.
"""

from inference_events.projects.godot.scenes import SceneNode

ADDON = "addons/godot_rl_agents/"
TENSOR_NAMES = {"state_ins", "output", "state_outs"}

_CONTROLLER = """class_name AIController{kind}
@export var onnx_model_path := ""
@export var policy_name := "shared_policy"
var _player
func init(player):
	_player = player
"""
_SYNC = """class_name Sync
@export var onnx_model_path := ""
"""
_SENSOR = """class_name {name}
{settings}
func calculate_raycasts():
	return get_observation()
func get_observation():
	var values = []
	var layers = 0
	{layers}
	values.resize({size})
	return values
"""
_LAYERS = "for bit in 32: layers += (detection_mask >> bit) & 1"


def _sensor(name: str, size: str, **settings: int) -> str:
    lines = "\n".join(f"@export var {key} = {value}" for key, value in settings.items())
    layers = _LAYERS if "detection_mask" in settings else ""
    return _SENSOR.format(name=name, settings=lines, layers=layers, size=size)


SCRIPTS = {
    f"{ADDON}sync.gd": _SYNC,
    f"{ADDON}controller/ai_controller_2d.gd": _CONTROLLER.format(kind="2D"),
    f"{ADDON}controller/ai_controller_3d.gd": _CONTROLLER.format(kind="3D"),
    f"{ADDON}sensors/sensors_2d/RaycastSensor2D.gd": _sensor(
        "RaycastSensor2D", "n_rays", n_rays=16
    ),
    f"{ADDON}sensors/sensors_3d/RaycastSensor3D.gd": _sensor(
        "RayCastSensor3D",
        "n_rays_width * n_rays_height * (2 if class_sensor else 1)",
        n_rays_width=6,
        n_rays_height=6,
        class_sensor=0,
    ),
    f"{ADDON}sensors/sensors_2d/GridSensor2D.gd": _sensor(
        "GridSensor2D",
        "grid_size_x * grid_size_y * layers",
        grid_size_x=3,
        grid_size_y=3,
        detection_mask=0,
    ),
    f"{ADDON}sensors/sensors_3d/GridSensor3D.gd": _sensor(
        "GridSensor3D",
        "grid_size_x * grid_size_z * layers",
        grid_size_x=3,
        grid_size_z=3,
        detection_mask=0,
    ),
}
SCENES = {
    f"{ADDON}sensors/{stem}.tscn": SceneNode(
        script=f"res://{ADDON}sensors/{stem}.gd", properties=own
    )
    for stem, own in (
        ("sensors_2d/RaycastSensor2D", {"n_rays": "17"}),
        ("sensors_3d/RaycastSensor3D", {"n_rays_width": "4", "n_rays_height": "2"}),
    )
}
