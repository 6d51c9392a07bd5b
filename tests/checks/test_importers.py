"""Models that are sound as files, but that an engine cannot read or drive as they are."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from inference_events.checks.case import Case
from inference_events.checks.fit import check_case
from inference_events.checks.paths import check
from inference_events.models.builder import load_model
from inference_events.models.runtimes import runtime_of, unity_importers
from inference_events.records import Runtime
from sample_models.generate import godot_model, ml_agents_model
from tests.checks.support import (
    Findings,
    findings_of,
    godot_agent,
    plain_model,
    stating,
    unity_agent,
    unity_project,
    unity_scene,
    with_external_weights,
    write,
)
from tests.formats import frozen_graphs as tf
from tests.formats.support import save

NEWEST = "inference-engine-2.4.0"
IMPORTERS = [str(importer) for importer in unity_importers()[1:]]  # The first reads only API 2.
SENTIS = [name for name in IMPORTERS if not name.startswith("barracuda")]


def refusing(model, code):
    """The runtimes under which the model has this error. It must have no other under any."""
    errors = {name: findings_of(model, runtime=name).errors for name in IMPORTERS}
    assert {item for found in errors.values() for item in found} <= {code}
    return [name for name in IMPORTERS if errors[name]]


def named(items, name):
    return next(item for item in items if item.name == name)


def undeclared(model, name):
    model.graph.output.remove(named(model.graph.output, name))
    return model


def retyped(model, name, elem_type):
    named([*model.graph.input, *model.graph.output], name).type.tensor_type.elem_type = elem_type
    return model


def project_findings(version, locked=None, model=None):
    project = unity_project(model or ml_agents_model(continuous=2), ml_agents=version)
    unity_scene(project / "Assets/Main.unity")
    lock = {name: {"version": value} for name, value in (locked or {}).items()}
    write(project / "Packages/packages-lock.json", json.dumps({"dependencies": lock}))
    (result,) = check(project)
    return Findings(result.findings)


@pytest.mark.parametrize("name", ["continuous_actions", "discrete_actions", "recurrent_out"])
def test_a_result_that_is_computed_but_is_no_output_is_missing(name):
    found = findings_of(undeclared(ml_agents_model(continuous=2, branches=[3], memory=4), name))
    assert found.errors == ["tensor-missing"]
    assert f"computes {name}, but" in found.message("tensor-missing")


def test_deterministic_inference_needs_only_the_twin_as_an_output():
    model = undeclared(ml_agents_model(continuous=2), "continuous_actions")
    assert findings_of(model, unity_agent(continuous=2, deterministic=True)).errors == []


def test_from_sentis_2_a_constant_must_be_an_output():
    model = undeclared(ml_agents_model(continuous=2), "memory_size")
    assert refusing(model, "tensor-missing") == SENTIS[1:]


def test_only_barracuda_turns_integer_constants_into_floats():
    model = ml_agents_model(continuous=2)
    value = numpy_helper.from_array(np.array([3], np.int64), "version_number")
    named(model.graph.initializer, value.name).CopyFrom(value)
    assert refusing(model, "tensor-type") == SENTIS
    message = findings_of(model, runtime=NEWEST).message("tensor-type")
    assert "version_number (int64) as floats" in message
    assert findings_of(model, runtime="inference-engine-2.6.1").warnings == ["tensor-type"]


def test_sentis_needs_discrete_actions_as_integers():
    model = retyped(ml_agents_model(branches=[3]), "discrete_actions", TensorProto.FLOAT)
    assert [name for name in IMPORTERS if findings_of(model, runtime=name).warnings] == SENTIS
    assert "as integers" in findings_of(model, runtime=NEWEST).message("tensor-type")


def test_no_importer_reads_sparse_weights():
    model = ml_agents_model(continuous=2)
    bias = model.graph.initializer.pop(3)
    values = numpy_helper.from_array(np.ones(1, np.float32), bias.name)
    indices = numpy_helper.from_array(np.zeros(1, np.int64))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, bias.dims))
    assert refusing(model, "weights-unsupported") == IMPORTERS


@pytest.mark.parametrize(
    ("dtype", "refused_by"), [(np.float16, []), (np.int16, SENTIS), (np.complex64, IMPORTERS)]
)
def test_each_importer_has_its_own_types_of_weight(dtype, refused_by):
    model = plain_model("Relu")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(2, dtype), "w"))
    assert refusing(model, "weights-unsupported") == refused_by


def test_external_weights_must_lie_in_the_order_of_their_list():
    path = with_external_weights(ml_agents_model(continuous=2))
    assert findings_of(path, runtime=NEWEST).errors == []
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer.reverse()
    assert refusing(save(model), "external-weights") == IMPORTERS
    assert "wrong values" in findings_of(Path("model.onnx"), runtime=NEWEST).message(
        "external-weights"
    )


def test_the_newest_importer_no_longer_trims_tensorflows_names():
    model = ml_agents_model(continuous=2)
    model.graph.input[0].name = model.graph.node[0].input[0] = "obs_0:0"
    assert refusing(model, "tensor-missing") == [NEWEST]


def test_no_real_model_has_a_fault_of_storage_under_any_runtime(corpus):
    codes = {"tensor-type", "tensor-missing", "weights-unsupported", "weights-not-finite"}
    paths = [path for path in corpus.rglob("*.onnx") if "godot-examples" not in path.parts]
    assert paths
    for model in map(load_model, paths):
        for runtime in map(Runtime.parse, IMPORTERS):
            found = Findings(check_case(Case(model, None, runtime)))
            assert not codes & {*found.errors, *found.warnings}, (model.file.path, runtime)


@pytest.mark.parametrize(
    ("api", "memory", "version", "severity"),
    [
        (2, 8, "0.x", None),
        (1, 0, "0.x", None),
        (3, 0, "0.x", "error"),
        (2, 8, None, "warning"),
        (1, 0, None, "warning"),
        (3, 0, None, None),
        (4, 0, None, "error"),
        (1, 0, "1.0.8", "error"),
        (2, 8, "1.0.8", None),
        (2, 8, "2.0.1", "error"),
    ],
)
def test_only_the_rules_of_the_projects_own_version_apply(api, memory, version, severity):
    model = load_model(
        save(stating(ml_agents_model(continuous=2, memory=memory), version_number=api))
    )
    found = Findings(check_case(Case(model, None, None, project_version=version)))
    said = [item.severity for item in found if item.code == "api-version"]
    assert said == ([severity] if severity else [])


def test_ml_agents_3_does_not_compile_against_the_renamed_sentis():
    locked = {"com.unity.sentis": "2.2.0", "com.unity.ai.inference": "2.2.0"}
    found = project_findings("3.0.0", locked)
    assert found.errors == ["runtime-unsupported"]
    assert "pin com.unity.sentis to 2.1.0" in found.message("runtime-unsupported")
    assert project_findings("3.0.0", {"com.unity.sentis": "2.1.3"}).errors == []
    assert project_findings("4.0.0", locked).errors == []


def test_an_embedded_ml_agents_may_have_been_moved_to_the_renamed_sentis():
    package = {"version": "3.0.0", "dependencies": {"com.unity.sentis": "2.1.0"}}
    write("game/Packages/com.unity.ml-agents/package.json", json.dumps(package))
    assert project_findings("3.0.0", {"com.unity.sentis": "2.2.0"}).errors == []


def test_a_runtime_older_than_ml_agents_asks_for_is_a_warning():
    found = project_findings("3.0.0", {"com.unity.sentis": "1.2.0-exp.2"})
    assert (found.errors, found.warnings) == ([], ["runtime-unsupported"])


@pytest.mark.parametrize(
    ("version", "runtime"),
    [
        ("2.0.2", "barracuda-2.0.0"),
        ("2.3.0-exp.4", "barracuda-3.0.0"),
        ("3.0.0-exp.2", "sentis-1.2.0-exp.2"),
        ("3.0.1", "sentis-2.1.0"),
        ("4.1.0", "inference-engine-2.6.1"),
        ("9.0.0", "inference-engine-2.6.1"),
        ("0.x", "None"),
        ("", "None"),
    ],
)
def test_an_unlisted_release_takes_its_nearest(version, runtime):
    assert str(runtime_of(version)) == runtime


def test_ml_agents_4_0_2_asks_for_inference_engine_2_5():
    assert str(runtime_of("4.0.2")) == "inference-engine-2.5.0"


@pytest.mark.parametrize("version", ["3.0.1", "4.1.0"])
def test_a_neighbours_runtime_is_checked_but_fails_no_build(version):
    model = ml_agents_model(continuous=2)
    model.graph.node[2].op_type = "Det"
    found = project_findings(version, model=model)
    assert (found.errors, found.warnings) == ([], ["operator-unsupported"])


@pytest.mark.parametrize("name", ["output", "state_outs", "state_ins"])
def test_the_godot_plugin_takes_only_float32(name):
    found = findings_of(retyped(godot_model(), name, TensorProto.DOUBLE), godot_agent("move:c2"))
    assert found.errors == ["tensor-type"]
    assert f"{name} is float64" in found.message("tensor-type")


def test_a_half_precision_input_is_told_its_type_and_not_its_shape():
    message = findings_of(retyped(godot_model(), "obs", TensorProto.FLOAT16)).message(
        "observation-shape"
    )
    assert "Export it with float32 inputs" in message
    assert "reshape" not in message


@pytest.mark.parametrize(
    ("name", "is_read", "words"),
    [
        ("critic_state_in", False, "one state"),
        ("goal", False, "never reads"),
        ("goal", True, "obs_1"),
    ],
)
def test_a_spare_input_gets_the_advice_for_its_kind(name, is_read, words):
    model = ml_agents_model(continuous=2)
    model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 4]))
    model.graph.node[0].input.extend([name] * is_read)
    message = findings_of(model).message("input-unexpected")
    assert [part for part in ("one state", "never reads", "obs_1") if part in message] == [words]


def test_an_rllib_export_under_a_unity_runtime_is_told_what_it_lacks():
    found = findings_of(godot_model(), runtime="sentis-2.1.0")
    assert found.errors == ["tensor-missing"]
    for words in ("ML-Agents cannot drive it", "version_number", "obs_0", "continuous_actions"):
        assert words in found.message("tensor-missing")
    assert not any("Godot" in item.message for item in found)


def test_in_a_project_such_a_model_may_have_a_script_of_its_own():
    case = Case(load_model(save(godot_model())), None, runtime_of("3.0.0"), project_version="3.0.0")
    assert Findings(check_case(case)).errors == []


@pytest.mark.parametrize("options", [{"continuous": 2}, {"branches": [2, 3], "memory": 8}])
def test_the_trainers_own_graph_only_needs_converting(options):
    found = findings_of(save(tf.ml_agents(**options), "a.pb"), runtime="barracuda-1.0.4")
    assert (found.errors, found.warnings) == ([], ["format-unsupported"])
    assert "tensorflow_to_barracuda.py" in found.message("format-unsupported")


def test_every_operator_that_the_converter_lacks_is_listed_at_once():
    operators = ["Cast", "Transpose", "Relu", "Rsqrt", "Transpose", "Pack", "Reshape", "ArgMax"]
    nodes = [tf.node(f"n{i + 1}", operator, f"n{i}") for i, operator in enumerate(operators)]
    path = save(tf.graph(tf.placeholder("n0", -1, 2), *nodes), "a.pb")
    message = findings_of(path, runtime="barracuda-3.0.0").message("operator-unsupported")
    assert "uses ArgMax, Rsqrt and Transpose (2 nodes)," in message


@pytest.mark.parametrize("runtime", ["sentis-2.1.0", "onnxruntime"])
def test_any_other_runtime_needs_the_graph_as_onnx(runtime):
    found = findings_of(save(tf.ml_agents(continuous=2), "a.pb"), runtime=runtime, run=True)
    assert found.errors == ["format-unsupported"]
    assert "tf2onnx" in found.message("format-unsupported")
    assert "TensorFlow" in found.message("run-skipped")


def test_a_graph_without_constants_fits_only_the_sdk_of_its_time():
    path = save(tf.ml_agents(branches=[5], version=None, masks=False), "a.bytes")

    def errors(version, size=8):
        return findings_of(path, unity_agent([[size]], 0, [5], ml_agents_version=version)).errors

    assert errors("0.x") == errors(None) == []
    assert errors("0.x", size=9) == ["observation-shape"]
    assert errors("1.0.8") == ["tensor-missing"]
