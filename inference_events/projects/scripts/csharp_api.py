"""The types of the members of Unity's API that observations are usually made of.

Every number and `bool` is a `float` here, since each is one value to a sensor. Static and instance
members, and properties and methods, share a row. A method whose overloads differ in type is left
out. The names follow UnityCsReference.
"""

NUMBER = "float"
NUMBERS = {"bool", "byte", "sbyte", "short", "ushort", "int", "uint", "long", "ulong", "char"}
NUMBERS |= {NUMBER, "double", "decimal", "Single", "Double", "Int32", "Int64", "Boolean"}
# How many values `AddObservation` makes of each type that it takes, or that converts to one.
WIDTHS = {NUMBER: 1, "Vector2": 2, "Vector2Int": 2, "Vector3": 3, "Vector3Int": 3, "Quaternion": 4}
WIDTHS |= {"float2": 2, "float3": 3, "quaternion": 4}
# All that these have is a number.
_OF_NUMBERS = {"Mathf", "Math", "MathF", "Time", "Convert"}

_VECTOR = (
    "normalized zero one up down left right Lerp LerpUnclamped MoveTowards Scale Normalize "
    "ClampMagnitude Min Max Reflect SmoothDamp"
)
_LENGTHS = "x y magnitude sqrMagnitude Distance Dot Angle SignedAngle SqrMagnitude Equals"
_COMPONENT = {
    "Transform": "transform",
    "GameObject": "gameObject",
    NUMBER: "enabled isActiveAndEnabled CompareTag GetInstanceID",
}
_SPEEDS = "velocity linearVelocity position centerOfMass worldCenterOfMass GetPointVelocity"
_BODY = {
    "Vector3": f"{_SPEEDS} angularVelocity inertiaTensor GetRelativePointVelocity",
    "Quaternion": "rotation inertiaTensorRotation",
    NUMBER: "mass drag angularDrag linearDamping angularDamping maxAngularVelocity useGravity "
    "isKinematic IsSleeping",
}
_COLLIDER = {"Bounds": "bounds", NUMBER: "isTrigger radius height"}
_COMPONENTS: dict[str, dict[str, str]] = {
    "MonoBehaviour": {},
    "Component": {},
    "Camera": {"Vector3": "WorldToViewportPoint WorldToScreenPoint", NUMBER: "orthographicSize"},
    "Agent": {NUMBER: "StepCount MaxStep CompletedEpisodes GetCumulativeReward GetStepCount"},
    "GameObject": {NUMBER: "activeSelf activeInHierarchy layer", "GameObject": "Find FindWithTag"},
    "Transform": {
        "Vector3": "position localPosition eulerAngles localEulerAngles localScale lossyScale "
        "forward right up TransformPoint TransformDirection TransformVector "
        "InverseTransformPoint InverseTransformDirection InverseTransformVector",
        "Quaternion": "rotation localRotation",
        "Transform": "parent root GetChild Find",
        NUMBER: "childCount GetSiblingIndex",
    },
    "Rigidbody": _BODY,
    "ArticulationBody": _BODY | {"ArticulationReducedSpace": "jointPosition jointVelocity"},
    "Rigidbody2D": {
        "Vector2": _SPEEDS,
        NUMBER: "rotation angularVelocity mass gravityScale linearVelocityX linearVelocityY",
    },
    "CharacterController": {"Vector3": "velocity center", NUMBER: "isGrounded height radius"},
    "NavMeshAgent": {"Vector3": "velocity destination", NUMBER: "speed remainingDistance"},
    "WheelCollider": {NUMBER: "rpm steerAngle motorTorque brakeTorque isGrounded radius"},
    "HingeJoint": {NUMBER: "angle velocity"},
    "HingeJoint2D": {NUMBER: "jointAngle jointSpeed"},
    "Animator": {NUMBER: "GetBool GetFloat GetInteger speed"},
    **dict.fromkeys(("Collider", "BoxCollider", "SphereCollider", "CapsuleCollider"), _COLLIDER),
    **dict.fromkeys(("Collider2D", "BoxCollider2D", "CircleCollider2D"), _COLLIDER),
    **{name: {"Bounds": "bounds"} for name in ("Renderer", "MeshRenderer", "SpriteRenderer")},
}
_OTHERS: dict[str, dict[str, str]] = {
    NUMBER: {NUMBER: "MaxValue MinValue Epsilon IsNaN IsInfinity Parse Equals CompareTo"},
    "string": {NUMBER: "Length Equals Contains StartsWith EndsWith"},
    "Vector2": {NUMBER: _LENGTHS, "Vector2": f"{_VECTOR} Perpendicular"},
    "Vector3": {
        NUMBER: f"{_LENGTHS} z Magnitude",
        "Vector3": f"{_VECTOR} forward back Cross Project ProjectOnPlane Slerp RotateTowards",
    },
    "Vector4": {NUMBER: "x y z w magnitude sqrMagnitude"},
    "Vector2Int": {NUMBER: _LENGTHS, "Vector2Int": "zero one up down left right RoundToInt"},
    "Vector3Int": {NUMBER: f"{_LENGTHS} z", "Vector3Int": "zero one up down left right RoundToInt"},
    "Quaternion": {
        NUMBER: "x y z w Angle Dot",
        "Vector3": "eulerAngles",
        "Quaternion": "identity normalized Euler Inverse LookRotation FromToRotation AngleAxis "
        "Lerp Slerp RotateTowards Normalize",
    },
    **{name: {NUMBER: "x y z"} for name in ("float2", "float3")},  # Of Unity.Mathematics.
    "Color": {NUMBER: "r g b a grayscale"},
    "Rect": {NUMBER: "x y width height xMin xMax yMin yMax", "Vector2": "center size position"},
    "Bounds": {"Vector3": "center size extents min max ClosestPoint", NUMBER: "Contains"},
    "RaycastHit": {"Vector3": "point normal", NUMBER: "distance", "Collider": "collider"}
    | {"Transform": "transform", "Rigidbody": "rigidbody"},
    "RaycastHit2D": {"Vector2": "point normal", NUMBER: "distance fraction"}
    | {"Collider2D": "collider", "Transform": "transform", "Rigidbody2D": "rigidbody"},
    "Physics": {NUMBER: "Raycast Linecast SphereCast BoxCast CheckSphere CheckBox"},
    "Random": {NUMBER: "value Range Next NextDouble"},
}
# Their items are numbers.
INDEXED = {"Vector2", "Vector3", "Vector4", "Quaternion", "ArticulationReducedSpace"}

_MEMBERS = {
    (owner, member): kind
    for owner, rows in (
        *((name, _COMPONENT) for name in _COMPONENTS),
        *_COMPONENTS.items(),
        *_OTHERS.items(),
    )
    for kind, members in rows.items()
    for member in members.split()
}


def member_type(owner: str, member: str) -> str | None:
    return NUMBER if owner in _OF_NUMBERS else _MEMBERS.get((owner, member))
