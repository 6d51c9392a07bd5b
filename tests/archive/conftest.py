import pytest

from tests.archive.support import SMALL_PARTS, fleet
from tests.conftest import skip_outside_ci
from tests.s3 import S3


@pytest.fixture(scope="session")
def s3_server():
    if not S3.program:
        skip_outside_ci("no SeaweedFS: put `weed` on the path")
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture
def log(cli, db):
    cli("ingest", path := fleet())
    return path


@pytest.fixture
def small_parts(monkeypatch):
    """A few hundred events then make several parts, files and row groups."""
    for name, value in SMALL_PARTS.items():
        monkeypatch.setattr(f"inference_events.{name}", value)
