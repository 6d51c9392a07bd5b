import pytest

from tests.server.support import Server


@pytest.fixture
def server():
    """On the default SQLite file."""
    with Server() as running:
        yield running


@pytest.fixture
def each_server(db):
    with Server() as running:
        yield running
