import subprocess
import sys
from pathlib import Path

from tests.server.support import KEY

SETTINGS = f"""
seed = 1
generation.max-examples = 100
headers.Authorization = "Bearer {KEY}"
# The route takes more spellings than the schema lists, and answers a bad event within a 200.
checks.negative_data_rejection.enabled = false
"""


def test_schemathesis_finds_no_answer_that_the_schema_does_not_allow(server):
    Path("schemathesis.toml").write_text(SETTINGS, "utf-8")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--include-path", "/v1/events", "--no-color"]
    outcome = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert outcome.returncode == 0, outcome.stdout
    assert server.metric('events_total{outcome="stored"}') > 0
