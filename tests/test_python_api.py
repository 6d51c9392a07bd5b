"""What a Python user imports."""

import inspect
import subprocess
import sys

import pytest

import inference_events
from inference_events import EventStore, Filters, InputError, check, diff, export, ingest
from tests.conftest import SAMPLES


def test_the_four_jobs_are_at_the_top_of_the_package(db):
    model = SAMPLES / "Hybrid.onnx"
    assert [result.verdict for result in check(model, runtime="sentis-2.1.0")] == ["fits"]
    with EventStore() as store:
        assert ingest(store, [model, SAMPLES / "Godot.onnx"], game="Kart").stored == 2
        assert export(store, "a.csv", Filters(behavior="Hybrid")) == 1
        stored = diff(model, model)["a"]["hash"][:10]
        assert diff(stored, model, store=store)["verdict"] == "same-model"
        with pytest.raises(InputError, match="must end in"):
            export(store, "a.xlsx")


def test_each_public_name_can_be_found():
    assert set(inference_events.__all__) <= set(dir(inference_events))
    assert all(getattr(inference_events, name).__doc__ for name in inference_events.__all__)
    assert "log_identity" in inspect.signature(ingest).parameters


def test_ingest_is_still_a_package_whichever_way_it_is_imported_first():
    program = """if True:
        from inference_events import ingest
        import inference_events.ingest as package
        from inference_events.ingest import ingest as function
        from inference_events import ingest as again
        assert ingest is package is again and package.ingest is function and callable(again)"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
