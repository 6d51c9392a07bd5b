import pytest

from tests.ingest.conftest import _no_wait_for_writers, ingest  # noqa: F401


@pytest.fixture
def lineage(cli):
    return lambda model: cli("report", "lineage", "--model", model, "--format", "json").json
