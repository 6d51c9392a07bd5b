# The agent that Hybrid.onnx fits. Both lists are in the order that the game uses.
behavior: Hybrid
device: burst
runtime: sentis-2.1.0
observations:
  - {name: rays, shape: [28], sensor_type: ray_perception}
  - {name: velocity, shape: [6], sensor_type: vector}
actions:
  - {name: move, kind: continuous, size: 2}
  - {name: jump, kind: discrete, size: 2}
  - {name: attack, kind: discrete, size: 3}
