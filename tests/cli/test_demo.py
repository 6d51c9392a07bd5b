"""`demo`. The manual's examples, in tests/test_docs.py, hold it to its figures."""

import os
import re
import shlex
from pathlib import Path
from urllib.request import urlopen

from tests.conftest import SAMPLES
from tests.ingest.support import put
from tests.processes import finish, start

FOLDER = Path("inference-events-demo")


def test_it_tells_its_story_and_leaves_the_users_store_alone(cli, sql, report, monkeypatch):
    put("inference-events.toml", 'game = "Mine"\nstore = "mine.db"\n')
    monkeypatch.setenv("INFERENCE_EVENTS_DB", str(mine := Path("mine.db").resolve()))
    cli("record", SAMPLES / "Godot.onnx")
    before = mine.read_bytes()

    printed = cli("demo").out
    assert "synthetic" in printed
    monkeypatch.chdir(re.search("^  cd (.*)", printed, re.MULTILINE)[1])
    commands = re.findall(r"^  \S*inference-events (report .*)", printed, re.MULTILINE)
    problems, compared, lineage = (cli(*shlex.split(command)).out for command in commands)
    assert "model-failing" in problems
    assert "worse" in compared
    assert "step 2,000,000" in lineage
    assert mine.read_bytes() == before

    monkeypatch.delenv("INFERENCE_EVENTS_DB")
    assert set(report("problems", "release")) == {("1.4",)}
    assert sql("SELECT release FROM releases ORDER BY 1") == [("v1.2",), ("v1.3",), ("v1.4",)]
    assert sql("SELECT count(DISTINCT day) FROM summaries") == [(30,)]
    assert sql("SELECT sum(rejected) FROM batches") == [(0,)]
    for view in ("events", "summaries", "failures"):
        unmarked = f"""SELECT count(*) FROM {view} WHERE labels_json NOT LIKE '%"synthetic"%'"""
        assert sql(unmarked) == [(0,)]
    assert "Not all right" in Path("dashboard.html").read_text("utf-8")


def test_a_folder_that_holds_anything_is_refused(cli):
    put("mine/notes.txt", "mine")
    assert "is not empty" in cli("demo", "mine", status=1).err
    assert "cannot be written" in cli("demo", "mine/notes.txt", status=1).err
    assert os.listdir("mine") == ["notes.txt"]


def test_it_serves_its_pages_from_a_free_folder_without_the_teams_keys():
    put(FOLDER / "notes.txt", "mine")
    team = {"INFERENCE_EVENTS_READ_KEY": "secret", "INFERENCE_EVENTS_WRITE_KEY": "public"}
    demo = start("demo", "--serve", env=os.environ | team)
    try:
        url = next(
            found[0] for line in demo.stderr if (found := re.search(r"http://[\d.:]+", line))
        )
        with urlopen(url) as page:
            assert b"Synthetic Kart" in page.read()
    finally:
        demo.terminate()
    assert f"cd {FOLDER}-2" in finish(demo)[0]
    assert os.listdir(FOLDER) == ["notes.txt"]
