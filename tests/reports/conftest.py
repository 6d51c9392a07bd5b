import pytest

from tests.reports.stores import Stores


@pytest.fixture
def stores(cli, sqlite_db, postgres_db, monkeypatch):
    return Stores(cli, [sqlite_db, postgres_db], monkeypatch)
