"""A studio in which every name is an attack."""

from tests.ingest.support import line, put
from tests.projects import unity_project as unity
from tests.reports.stores import game, model, short_event, train

MARKUP = "\"'></script></select></title><img/id=x/src=x/onerror=alert(1)>&amp;{{7*7}}"
IN_PATH = "&lt;b id=x&gt;'#%2F"  # Windows allows no < in a file's name.
FORMULA = "=cmd|' /C calc'!A0"
REVERSED = "safe\u202excod.exe"


def fill(cli, db):
    train({100: 1, 200: 2}, run=f"results/{IN_PATH}")
    game(**{f"{IN_PATH}.unity": unity.agent(name="<b id=x>", model="Gone.onnx")})
    model(f"Game/Assets/{IN_PATH}.onnx", hidden=32)
    sensors = [{"SensorName": MARKUP, "DimensionInfos": [{"Size": 1, "Flags": 1}]}]
    fields = dict.fromkeys(["BehaviorName", "BarracudaModelProducer"], MARKUP)
    fields |= {"BarracudaPackageVersion": MARKUP, "ObservationSpecs": sensors}
    events = [line(**fields, ModelHash=f"/../?#{MARKUP}"), line(1, BehaviorName="W" * 200)]
    for number, name in enumerate([MARKUP, FORMULA, REVERSED]):
        launch = dict.fromkeys(["behavior", "release", "platform", "session_id"], name)
        events.append(short_event(f"2026-03-0{number + 1}", "Game/Assets/A.onnx", **launch))
        for release in (name, "W" * 200):
            health = launch | {"kind": "summary", "release": release, "game": MARKUP}
            health |= {"outcomes": {name: [1]}, "latency_ms": [[1, 1]], "decisions": 1}
            events.append(short_event("2026-03-04", "Game/Assets/A.onnx", **health))
    put("log.jsonl", "".join(events) + "{" + MARKUP + "\n")
    for release in (MARKUP, "W" * 200):
        options = "--game", MARKUP, "--release", release, "--keep-names", "--db", db
        assert cli("ingest", ".", *options, status=None).status <= 1
