import json
from hashlib import sha256
from pathlib import Path

from benchmarks.data import unity_event
from sample_models.generate import ml_agents_model


def model_bytes(seed=0):
    """Checkpoints of a network that fits `unity_project.agent()`."""
    return ml_agents_model(branches=(3, 2), seed=seed).SerializeToString()


def put(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def append(name, text):
    with open(name, "ab") as file:
        file.write(text.encode())


def line(model=0, **fields):
    return json.dumps(unity_event(model) | fields) + "\n"


def lines(*models):
    """A line without an id for each number, and any text as it is."""
    return "".join(item if isinstance(item, str) else line(item) for item in models)


def short(content=b"a model", **fields):
    """A short event's line, for the model file with these bytes."""
    return (
        json.dumps({"behavior": "Driver", "file_sha256": sha256(content).hexdigest()} | fields)
        + "\n"
    )


def name_unity(root, product_name):
    settings = f"%YAML 1.1\nPlayerSettings:\n  productName: {product_name}\n  defaultCursor: 0\n"
    put(root / "ProjectSettings" / "ProjectSettings.asset", settings)
    return root
