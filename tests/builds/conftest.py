import shutil

import pytest

from tests.conftest import skip_outside_ci


@pytest.fixture
def godot_program(monkeypatch, tmp_path):
    """The real Godot, with a home of its own."""
    for kind in ("DATA", "CONFIG", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(tmp_path / "home"))
    return shutil.which("godot") or skip_outside_ci("no godot on the path")
