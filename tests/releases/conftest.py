import pytest

from tests.ingest.conftest import _no_wait_for_writers, ingest  # noqa: F401
from tests.releases.support import write_game


@pytest.fixture
def tagged(repo):
    """Three tags a month apart, with a new model in the last, and a fourth model not yet tagged."""
    for number, seed in enumerate((1, 1, 2), 1):
        write_game(repo.path / "game", seed)
        repo.commit(f"v{number}", f"2026-0{number}-01")
    write_game(repo.path / "game", 3)
    repo.commit(day="2026-04-01")
    return repo


@pytest.fixture
def report(cli):
    return lambda *arguments: cli("report", *arguments, "--format", "json").json
