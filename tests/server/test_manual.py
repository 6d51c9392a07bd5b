"""The manual's examples, and its proxy, against a real collector."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import ROOT, SAMPLES, skip_outside_ci
from tests.ingest.support import put
from tests.ports import free_port, listens
from tests.processes import wait_until
from tests.server.support import RECORD_KEY, Server

PAGES = "".join(
    (ROOT / "docs" / f"{n}.md").read_text("utf-8") for n in ("live", "team", "reference/formats")
)


@pytest.fixture(autouse=True)
def _as_a_user(monkeypatch, tmp_path):
    monkeypatch.setenv("INFERENCE_EVENTS_RECORD_KEY", RECORD_KEY)
    monkeypatch.setattr("inference_events.sender.sender.user_state_path", lambda *_: tmp_path)


def block(language, text=PAGES):
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


def test_the_examples_run(server, cli, sql):
    put("Kart/Assets/Models/Driver.onnx", (SAMPLES / "Godot.onnx").read_bytes())
    text = PAGES.replace("http://127.0.0.1:8000", server.url)
    exec(block("python", text), {})
    for example in re.findall(r"^inference-events ((?:record|report) .*)", text, re.MULTILINE):
        assert cli(*shlex.split(example)).out
    assert sql("SELECT origin, count(*) FROM events GROUP BY 1") == [("live", 1), ("record", 1)]
    assert sql("SELECT decisions, outcomes FROM summaries") == [(1, '{"won":[1.0]}')]


def test_every_metric_is_in_the_manual(server):
    text = server.get("/metrics", "read-key-1").body.decode()
    names = set(re.findall(r"^# TYPE inference_events_(\w+)(?<!_created) ", text, re.MULTILINE))
    assert len(names) == 8
    assert [name for name in names if f"`{name}`" not in PAGES] == []


@pytest.mark.slow
def test_the_proxy_carries_events_over_tls(cli, sql, monkeypatch):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        skip_outside_ci("no nginx or no openssl")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout events.key -out events.crt"
    subprocess.run(
        ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True
    )
    port, here = free_port(), Path.cwd()
    with Server() as server:
        site = block("nginx").replace("443", f"127.0.0.1:{port}").replace("/etc/ssl", str(here))
        site = site.replace("http://127.0.0.1:8000", server.url)
        own = "".join(
            f"{kind}_temp_path temp;"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        settings = f"daemon off; master_process off; pid pid; events {{}} http {{ {own} {site} }}"
        Path("nginx.conf").write_text(settings, "utf-8")
        with subprocess.Popen([nginx, "-p", here, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                wait_until(lambda: listens(port) or proxy.poll() is not None)
                record = "record", SAMPLES / "Godot.onnx", "--to", f"https://127.0.0.1:{port}"
                assert "CERTIFICATE_VERIFY_FAILED" in cli(*record, status=3).err
                monkeypatch.setenv("SSL_CERT_FILE", "events.crt")
                cli(*record)
            finally:
                proxy.kill()
    assert sql("SELECT count(*) FROM events") == [(1,)]
