"""Spellings of `--db`, and what is said when one cannot be used."""

import os
import socket
from pathlib import Path

import pytest

from tests.conftest import SAMPLES

MODEL = SAMPLES / "Continuous.onnx"


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2", "POSTGRES"])
def test_postgres_urls_work_as_people_paste_them(cli, postgres_db, scheme):
    url = f" {scheme}://{postgres_db.partition('://')[2]}\n"
    cli("record", MODEL, "--db", url)
    assert cli(
        "query", "select count(*) as n from events", "--db", url, "--format", "json"
    ).json == [{"n": 1}]


@pytest.mark.parametrize("name", ["a b é#%20.db", "sqlite:///a.db"])
def test_a_path_may_hold_anything(cli, name):
    cli("record", MODEL, "--db", name)
    assert os.listdir() == [name.removeprefix("sqlite:///")]


def test_the_default_store_is_in_the_working_folder(cli):
    cli("record", MODEL)
    assert Path("inference-events.db").is_file()


@pytest.mark.parametrize(
    "target",
    [
        "postgresql://me:hunter2@127.0.0.1:{}/db",
        "postgres://me:hun@ter2/x?#hunter2@127.0.0.1:{}/db",
        "postgres://me:hunter2%zz@127.0.0.1:{}/db",
        "postgresql://127.0.0.1:{}/db?user=me@home&password=hunter2",
        "host=127.0.0.1 port={} password='a hunter2'",
    ],
)
@pytest.mark.parametrize("command", [["record", MODEL], ["query", "select 1"], ["ingest", MODEL]])
def test_an_unreachable_postgres_gives_3_and_keeps_the_password(cli, closed_port, target, command):
    outcome = cli(*command, "--db", target.format(closed_port), status=3)
    assert "127.0.0.1" in outcome.err
    assert "ter2" not in outcome.err + outcome.out


@pytest.mark.parametrize("url", ["mysql://me:hunter2@127.0.0.1/db", "postgres://me:hunter2@[/db"])
def test_a_url_that_cannot_be_used_keeps_the_password(cli, url):
    assert "hunter2" not in cli("record", MODEL, "--db", url, status=1).err
    assert os.listdir() == []


def test_a_missing_folder_is_named(cli):
    assert "folder exists" in cli("record", MODEL, "--db", "absent/events.db", status=3).err


def test_an_old_sqlite_is_named_with_the_version_that_is_needed(cli, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    assert (
        "needs SQLite 3.35 or later, and this Python has 3.34.1"
        in cli("db", "upgrade", status=1).err
    )
