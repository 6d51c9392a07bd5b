import pytest

from tests.senders import players
from tests.server.conftest import server

__all__ = ["server"]


@pytest.fixture(scope="session")
def python():
    return players.python()


@pytest.fixture(scope="session")
def dotnet(tmp_path_factory):
    return players.dotnet(tmp_path_factory.mktemp("dotnet"))


@pytest.fixture(scope="session")
def godot(tmp_path_factory):
    return players.godot(tmp_path_factory.mktemp("godot"))


@pytest.fixture(scope="session")
def godot_build(tmp_path_factory):
    return players.godot_build(tmp_path_factory.mktemp("godot_build"))


@pytest.fixture(params=["python", "dotnet", "godot_build"])
def player(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["dotnet", "godot_build"])
def game(request):
    return request.getfixturevalue(request.param)
