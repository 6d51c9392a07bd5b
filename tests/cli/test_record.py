import json
import os
import shutil
from pathlib import Path
from typing import get_args

import pytest

from inference_events import __version__, build_event
from inference_events.cli.record import _Device
from inference_events.records import Device
from tests.conftest import SAMPLES
from tests.processes import modules_imported_by

MODEL = SAMPLES / "Hybrid.onnx"


def test_each_record_is_one_use(cli, db, sql):
    options = "--behavior Boss --device GPU --label build=1=2 --at 2026-02-03 --format json"
    printed = [cli("record", MODEL, *options.split()).json for _ in range(2)]
    boss = cli("hash", "Boss").out.strip()
    assert sorted(
        sql(
            "SELECT e.event_id, behavior_hash, inference_device, day, key, value "
            "FROM events e JOIN labels l ON l.event_id = e.event_id"
        )
    ) == sorted((item["event_id"], boss, "gpu", "2026-02-03", "build", "1=2") for item in printed)


def test_inspect_prints_the_event_and_stores_nothing(cli):
    printed = cli("inspect", MODEL, "--format", "json").json
    own = {key: printed[key] for key in ("event_id", "occurred_at")}
    assert printed == build_event(MODEL).model_dump(mode="json") | own
    assert os.listdir() == []


def test_inspect_shows_an_agents_own_names(cli):
    spec = SAMPLES / "Hybrid.yaml"
    event = cli("inspect", MODEL, "--agent", spec, "--format", "json").json
    shown = cli("inspect", MODEL, "--agent", spec).out
    items = event["observation_specs"] + event["action_spec"]["actions"]
    assert all(item["name"] in shown for item in items)
    assert event["model"]["hash"] in shown


def test_inspect_can_show_every_real_model(cli, corpus):
    for name in json.loads((corpus / "expected.json").read_text("utf-8")):
        assert "Observations" in cli("inspect", corpus / name).out


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"", "is empty"),
        (MODEL.read_bytes()[:900], "cut short"),
        (None, "cannot be read"),
    ],
    ids=["lfs", "empty", "short", "absent"],
)
def test_bad_input_gets_one_message_and_no_store(cli, content, advice):
    if content is not None:
        Path("bad.onnx").write_bytes(content)
    outcome = cli("record", "bad.onnx", status=1)
    [message] = outcome.err.splitlines()
    assert message.startswith("error: bad.onnx: ")
    assert advice in message
    assert (outcome.out, list(Path().glob("*.db"))) == ("", [])


def test_onnx_named_nn_records_with_a_warning(cli):
    assert "warning: a.nn: holds ONNX" in cli("record", shutil.copy(MODEL, "a.nn")).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--label", "novalue"], "KEY=VALUE"),
        (["--label", "a=1", "--label", "a=2"], "twice"),
        (["--label", "a=\0"], "NUL"),
        (["--at", "03/04/2026"], "ambiguous"),
        (["--device", "abacus"], "burst"),
        (["--format", "xml"], "jsonl"),
    ],
)
def test_wrong_usage_gives_2_and_names_the_cause(cli, options, cause):
    assert cause in cli("record", MODEL, *options, status=2).err
    assert os.listdir() == []


def test_the_devices_on_offer_are_those_of_an_event():
    assert get_args(_Device) == get_args(Device)


def test_version(cli):
    assert cli("--version").out == f"inference-events {__version__}\n"


def test_commands_import_only_what_they_need(cli):
    cli("record", MODEL)
    heavy = {"onnx", "numpy", "alembic", "psycopg"}
    assert not modules_imported_by("--help") & {*heavy, "sqlalchemy"}
    assert not modules_imported_by("query", "select * from events") & heavy
    assert not modules_imported_by("record", MODEL) & heavy
