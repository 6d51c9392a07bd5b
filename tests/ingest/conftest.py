import pytest


@pytest.fixture
def ingest(cli, db):
    """Ingest, see that the batch balances, and return its counts that are not 0."""

    def run(*arguments):
        outcome = cli("ingest", *(arguments or ["."]), "--format", "json", status=None)
        counts = outcome.json
        assert counts.pop("read") == counts["stored"] + counts["duplicate"] + counts["rejected"]
        assert outcome.status == (1 if counts["rejected"] else 0)
        run.err = outcome.err
        return {key: value for key, value in counts.items() if value and key != "batch_id"}

    return run


@pytest.fixture
def event_count(sql):
    return lambda: sql("SELECT count(*) FROM events")[0][0]


@pytest.fixture(autouse=True)
def _no_wait_for_writers(monkeypatch):
    monkeypatch.setattr("inference_events.ingest.sources._QUIET_SECONDS", 0)
