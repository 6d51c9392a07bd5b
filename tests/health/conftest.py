import pytest

from tests.health.support import log


@pytest.fixture
def played(cli):
    """Ingest some events."""
    return lambda *events: cli("ingest", log(*events), "--keep-names")


@pytest.fixture
def report(cli):
    """A report's rows, as tuples of the columns that are named."""

    def run(columns, *arguments):
        rows = cli("report", *arguments, "--format", "json").json
        return [tuple(row[name] for name in columns.split()) for row in rows]

    return run
