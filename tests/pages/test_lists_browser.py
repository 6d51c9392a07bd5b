"""The lists in headless Chromium, without JavaScript."""

import pytest

from tests.pages.conftest import misfits
from tests.pages.test_lists import GAMES, eight_games
from tests.reports.stores import game
from tests.server.support import Server


def follow(page, locator):
    with page.expect_navigation():
        locator.click()


def cells(page, name, title):
    return [
        text.strip()
        for text in page.locator(f"#{name} td[data-title='{title}']").all_text_contents()
    ]


def test_eight_models_of_one_name_are_told_apart_sorted_and_found(cli, db, show):
    eight_games(cli, "--keep-names")
    with Server(keys="", read_keys="") as server:
        for width in (1200, 360):
            page = show(f"{server.url}/models", width, java_script_enabled=False)
            for expected, direction in ((GAMES, "ascending"), (GAMES[::-1], "descending")):
                follow(page, page.locator("#models").get_by_role("link", name="Game", exact=True))
                assert cells(page, "models", "Game") == list(expected)
                assert page.locator("th[aria-sort]").get_attribute("aria-sort") == direction
        for text, name in (("hockey", "Hockey"), ("marathon", "Arena")):
            page.get_by_role("searchbox").fill(text)
            with page.expect_navigation():
                page.keyboard.press("Enter")
            assert cells(page, "models", "Game") == [name]


@pytest.mark.parametrize("width", [320, 870])
def test_a_game_known_only_from_tags_has_its_own_status(cli, db, repo, show, width):
    game(root="repo")
    repo.commit(tag="v1")
    cli("ingest", "repo", "--ref", "v1", "--game", "Tagged", "--keep-names")
    cli("ingest", game(), "--game", "Scanned", "--keep-names")
    with Server(keys="", read_keys="") as server:
        page = show(f"{server.url}/behaviors?sort=game", width)
        assert cells(page, "behaviors", "Game") == ["Scanned", "Tagged"]
        assert cells(page, "behaviors", "Status") == ["current", "released"]
        assert all(text.startswith("A.onnx") for text in cells(page, "behaviors", "Model"))
        assert misfits(page) == []
        page.goto(f"{server.url}/models?game=Tagged")
        assert cells(page, "models", "Status") == ["released"]
