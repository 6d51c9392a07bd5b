"""Rigid body and articulation body sensors, after `PhysicsBodySensor.cs` of ML-Agents 2 and 3."""

from inference_events.projects.unity.documents import ARTICULATION_BODY, JOINTS, RIGID_BODY
from inference_events.projects.unity.engine import Placed
from inference_events.projects.unity.fields import Fields
from inference_events.projects.unity.tree import Component, GameObject

# What each setting adds for one body, and whether it is on by default.
POSE = {
    "UseModelSpaceTranslations": (3, 1),
    "UseModelSpaceRotations": (4, 1),
    "UseModelSpaceLinearVelocity": (3, 0),
    "UseLocalSpaceTranslations": (3, 0),
    "UseLocalSpaceRotations": (4, 0),
    "UseLocalSpaceLinearVelocity": (3, 0),
}
_FORCE_AND_TORQUE = 6
_FIXED, _PRISMATIC, _SPHERICAL = 0, 1, 3


def name_and_size(fields: Fields, placed: Placed) -> tuple[str | None, int | None]:
    is_rigid = placed.kind == "RigidBodySensor"
    class_id = RIGID_BODY if is_rigid else ARTICULATION_BODY
    root_id = fields.text("RootBody.fileID")
    roots = [
        owner
        for owner in placed.agent.objects()
        if any(str(body.file_id) == root_id for body in owner.components(class_id))
    ]
    root = roots[0] if len(roots) == 1 else None
    prefix = "PhysicsBodySensor" if is_rigid else "ArticulationBodySensor"
    name = fields.text("SensorName") or (f"{prefix}:{root.name}" if root and root.name else None)
    # ML-Agents 1.x counted the bodies in another way.
    if root is None or placed.ml_agents_major == 1:
        return name, None
    pose = sum(size * fields.number(f"Settings.{key}", on) for key, (size, on) in POSE.items())
    if is_rigid:
        return name, _rigid_size(fields, placed.owner, root, pose)
    return name, _articulation_size(fields, root, pose)


def _rigid_size(fields: Fields, owner: GameObject, root: GameObject, pose: int) -> int | None:
    bodies = [item for item in owner.objects() if item.components(RIGID_BODY)]
    if root not in bodies:
        return None
    if fields.text("VirtualRoot.fileID", "0") == "0":
        bodies.remove(root)
    joined = sum(any(map(item.components, JOINTS)) for item in bodies)
    forces = _FORCE_AND_TORQUE * fields.number("Settings.UseJointForces")
    return len(bodies) * pose + joined * forces


def _articulation_size(fields: Fields, root: GameObject, pose: int) -> int:
    _, *limbs = (body for item in root.objects() for body in item.components(ARTICULATION_BODY))
    return pose + sum(pose + _joint_size(fields, limb) for limb in limbs)


def _joint_size(settings: Fields, body: Component) -> int:
    fields = body.fields()
    joint = fields.number("ArticulationJointType")
    freedom = int(joint != _FIXED)
    if joint == _SPHERICAL:  # An axis is locked if its setting is 0.
        freedom = sum(fields.number(axis, 2) != 0 for axis in ("SwingY", "SwingZ", "Twist"))
    # An angle is given as its sine and its cosine.
    width = 1 if joint == _PRISMATIC else 2
    position = width * settings.number("Settings.UseJointPositionsAndAngles")
    return freedom * (position + settings.number("Settings.UseJointForces"))
