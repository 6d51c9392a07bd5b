"""A game's default name."""

import shutil
from pathlib import Path

import pytest

from inference_events import Privacy, build_event
from inference_events.files.games import game_name
from tests.conftest import SAMPLES
from tests.ingest.support import name_unity, put
from tests.projects import unity_project as unity


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Kart Racer", "Kart Racer"),
        ("No", "No"),
        ("1.10", "1.10"),
        ("Level #1", "Level #1"),
        ("'Kart: Bob''s Revenge'", "Kart: Bob's Revenge"),
        (r'"\u8D64 \uD83C\uDFAE"', "赤 🎮"),
        ("A name that Unity\n    has folded", "A name that Unity has folded"),
        ("Kart\r", "Kart"),
        ("", "Folder"),
    ],
)
def test_unitys_is_its_product_name(written, name):
    assert game_name("unity", str(name_unity(Path("Folder"), written))) == name


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ('[application]\n\nconfig/name="Kart"\n', "Kart"),
        ('\ufeff[application]\r\nconfig/name_localized={}\r\nconfig/name = "赤"\r\n', "赤"),
        (r'config/name="The \"Best\" \\ Kart"', 'The "Best" \\ Kart'),
        ('; config/name="Old"\nconfig/name=""', "Folder"),
        (b"ECFG\x00\xff\xfe", "Folder"),
    ],
)
def test_godots_is_its_config_name(settings, name):
    put("Folder/project.godot", settings)
    assert game_name("godot", "Folder") == name


def test_a_recorded_model_has_the_game_of_the_project_that_it_lies_in(cli, db, sql):
    root = name_unity(unity.write({}), "Kart")
    model = shutil.copy(SAMPLES / "Hybrid.onnx", root / "Assets")
    assert build_event(model).game_hash == Privacy().hash("Kart")
    assert build_event(SAMPLES / "Hybrid.onnx").game_hash is None
    cli("record", model, "--keep-names", "--release", "1.10")
    cli("record", model, "--keep-names", "--game", "Other")
    rows = sql("SELECT game_name, release FROM events ORDER BY 1")
    assert rows == [("Kart", "1.10"), ("Other", None)]
    assert "Kart" in cli("inspect", model).out


@pytest.mark.parametrize("command", ["record", "inspect", "ingest"])
@pytest.mark.parametrize("option", ["--game", "--release"])
def test_an_empty_name_is_wrong_usage(cli, command, option):
    assert option in cli(command, SAMPLES / "Hybrid.onnx", option, "", status=2).err
