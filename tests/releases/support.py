from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from inference_events import build_event
from tests.ingest.support import model_bytes, name_unity, put
from tests.projects import unity_project as unity

HELD = "SELECT release, behavior_name, model_hash FROM release_agents ORDER BY 1, 2, 3"


def write_game(root, seed, agents=2, **assets):
    """The game Kart, whose scene has `agents` instances of the prefab of behavior Runner."""
    scene = "".join(unity.instance(1000 + n, "Runner.prefab") for n in range(agents))
    own = {"A.onnx": model_bytes(seed), "B.onnx": model_bytes(99)}
    own |= {"Runner.prefab": unity.agent(), "Main.unity": scene}
    return name_unity(unity.write(own | assets, root=Path(root)), "Kart")


@cache
def hash_of(seed):
    with TemporaryDirectory() as folder:
        return build_event(put(Path(folder, "a.onnx"), model_bytes(seed))).model.hash
