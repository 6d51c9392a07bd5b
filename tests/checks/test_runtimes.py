import re

import numpy as np
import pytest
from onnx import helper

from inference_events.models.runtimes import (
    GODOT_RUNTIME,
    godot_limits,
    nearest_importer,
    unity_importers,
)
from inference_events.records import Runtime
from sample_models.generate import barracuda_model, godot_model, ml_agents_model
from tests.checks.support import (
    findings_of,
    godot_agent,
    graph_of,
    model_of,
    plain_model,
    with_external_weights,
)
from tests.conftest import ROOT, SAMPLES
from tests.formats.support import save


def test_the_manual_lists_every_runtime_version():
    known = {(item.name, version) for item in unity_importers() for version in item.versions}
    known |= {(GODOT_RUNTIME, limits.version) for limits in godot_limits()}
    manual = (ROOT / "docs" / "reference" / "sources.md").read_text("utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \| (\d\.\d[^|]*) \|$", manual, re.MULTILINE)
    assert known == {(name, version) for name, cell in rows for version in cell.split(", ")}


def test_each_importer_has_as_many_operators_as_its_source_handles():
    counts = [len(importer.operators) for importer in unity_importers()]
    assert counts == [79, 104, 108, 135, 136, 137, 147]


@pytest.mark.parametrize(
    ("runtime", "version"),
    [
        ("barracuda-0.7.1-preview", "1.0.4"),
        ("barracuda-2.0.0-pre.3", "2.0.0"),
        ("barracuda-2.3.1-preview", "2.0.0"),
        ("barracuda", "3.0.2"),
        ("sentis-1.3.0-pre.3", "1.2.0-exp.2"),
        ("sentis-2.1.4", "2.1.3"),
        ("sentis-2.4.0", "2.4.0"),
        ("inference-engine-2.6.1", "2.4.0"),
    ],
)
def test_the_nearest_listed_version_is_of_the_same_line(runtime, version):
    assert nearest_importer(Runtime.parse(runtime))[1] == version


def test_under_an_unlisted_version_an_operator_is_only_a_warning():
    found = findings_of(plain_model("Erf"), runtime="barracuda-2.3.1-preview")
    assert (found.errors, found.warnings) == ([], ["operator-unsupported"])
    assert "those of barracuda-2.0.0 were used" in found.message("runtime-unlisted")


def test_a_version_may_be_written_short():
    assert findings_of(plain_model("Erf"), runtime="Barracuda 2.0").errors == [
        "operator-unsupported"
    ]


def test_a_runtime_that_is_not_known_is_a_warning():
    assert findings_of(plain_model("Relu"), runtime="tflite-2").warnings == ["runtime-unlisted"]


def test_operators_in_subgraphs_count_and_those_that_no_runtime_has_are_named():
    branch = graph_of([helper.make_node("Erf", ["x"], ["z"])], {}, {"z": None})
    nodes = [helper.make_node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)]
    found = findings_of(model_of(nodes, {"x": [1]}, {"y": None}), runtime="barracuda-2.0.0")
    assert "uses Erf (2 nodes) and If," in found.message("operator-unsupported")
    assert "No listed Unity runtime has If." in found.message("operator-unsupported")


def test_the_suggested_runtime_imports_the_whole_model():
    nodes = [helper.make_node("Erf", ["x"], ["a"]), helper.make_node("Split", ["a"], ["y", "z"])]
    found = findings_of(model_of(nodes, {"x": [2]}, {"y": None}), runtime="barracuda-2.0.0")
    assert "Move to sentis-1.2.0-exp.2" in found.message("operator-unsupported")


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "refused_by"),
    [
        ("Squeeze", ["x"], {"axes": [1]}, []),
        ("Squeeze", ["x", "n"], {}, ["barracuda-2.0.0"]),
        ("Squeeze", ["x"], {}, ["barracuda-2.0.0", "barracuda-3.0.0"]),
        ("Split", ["x"], {"split": [1]}, []),
        ("Split", ["x", "n"], {}, ["barracuda-2.0.0", "barracuda-3.0.0"]),
        ("Split", ["x"], {}, ["barracuda-2.0.0", "barracuda-3.0.0"]),
    ],
)
def test_each_importer_refuses_its_own_forms(operator, inputs, attributes, refused_by):
    nodes = [helper.make_node(operator, inputs, ["y"], **attributes)]
    model = model_of(nodes, {"x": [1]}, {"y": None}, {"n": np.array([1])})
    for runtime in ("barracuda-2.0.0", "barracuda-3.0.0", "sentis-2.1.0"):
        expected = ["operator-form"] if runtime in refused_by else []
        assert findings_of(model, runtime=runtime).errors == expected


@pytest.mark.parametrize(
    ("operator", "opset", "words", "wants_opset_9"),
    [
        ("Squeeze", 9, "x.squeeze(1)", False),
        ("Squeeze", 13, "x.squeeze(1)", True),
        ("Split", 9, "torch.split", False),
    ],
)
def test_a_node_that_leaves_its_axes_out_is_told_to_state_them(
    operator, opset, words, wants_opset_9
):
    found = findings_of(plain_model(operator, opset=opset), runtime="barracuda-2.0.0")
    assert words in found.message("operator-form")
    assert ("opset 9" in found.message("operator-form")) == wants_opset_9


@pytest.mark.parametrize(
    ("runtime", "warnings"),
    [("sentis-2.1.0", ["opset-version"]), ("inference-engine-2.6.1", []), ("barracuda-3.0.0", [])],
)
def test_an_opset_outside_unitys_advice_is_a_warning(runtime, warnings):
    found = findings_of(plain_model("Relu", opset=17), runtime=runtime)
    assert (found.errors, found.warnings) == ([], warnings)


@pytest.mark.parametrize(
    ("runtime", "errors"),
    [
        ("barracuda-3.0.0", []),
        ("sentis-1.3.0-pre.3", ["format-unsupported"]),
        ("onnxruntime", ["format-unsupported"]),
    ],
)
def test_only_barracuda_imports_a_nn_file(runtime, errors):
    assert findings_of(SAMPLES / "Barracuda.nn", runtime=runtime).errors == errors


def test_unity_goes_by_the_extension():
    found = findings_of(save(barracuda_model(), "model.ONNX"), runtime="barracuda-3.0.0")
    assert "end in .nn" in found.message("format-unsupported")


def test_external_weights_are_refused_by_barracuda_and_at_risk_in_godot():
    path = with_external_weights(ml_agents_model(continuous=2))
    assert findings_of(path, runtime="barracuda-3.0.0").errors == ["external-weights"]
    assert findings_of(path, runtime="sentis-2.1.0").errors == []
    assert findings_of(path, runtime="onnxruntime").warnings == ["external-weights"]


@pytest.mark.parametrize(
    ("version", "ir_version", "opset", "errors", "warnings"),
    [
        ("1.15.1", 9, 19, [], []),
        ("1.15.1", 10, 20, ["ir-version", "opset-version"], []),
        ("1.16.0", 10, 17, ["ir-version"], []),
        ("1.17.0", 9, 20, [], []),
        ("1.20.0", 10, 21, [], []),
        ("1.30.0", 12, 21, [], ["ir-version"]),
    ],
)
def test_onnx_runtimes_limits_are_errors_where_they_are_sure(
    version, ir_version, opset, errors, warnings
):
    model = godot_model()
    model.ir_version, model.opset_import[0].version = ir_version, opset
    found = findings_of(model, godot_agent("move:c2"), f"onnxruntime-{version}")
    assert (found.errors, found.warnings) == (errors, warnings)


def test_a_godot_model_alone_is_only_warned_of_the_plugins_limit():
    model = godot_model()
    model.ir_version = 10
    assert findings_of(model).warnings == ["ir-version"]
