"""Is this release all right? The answer must never be a yes that nothing shows."""

import json
import re
from hashlib import sha256
from pathlib import Path

import pytest

from tests.health.support import NEW, event, failing, log, sessions, settle, summary
from tests.ingest.support import model_bytes
from tests.pages.support import Visitor
from tests.projects import unity_project as unity
from tests.reports.stores import game
from tests.server.support import Server

LATER = {"release": "1.1", "file_sha256": NEW, "occurred_at": "2026-03-04T12:00:00Z"}


@pytest.fixture
def played(cli, db):
    """Both models have no file in the store, which is a warning of no release."""
    settle()

    def ingest(*events):
        cli("ingest", log(*events), "--keep-names")
        return Visitor()

    return ingest


def verdicts(visitor, address="/"):
    return re.findall(r'class="card judged.*?</h2>\s*<[^>]+>(.*?)<', visitor.html(address), re.S)


def test_the_latest_release_has_its_spread_and_the_figures_of_the_reports(cli, played):
    visitor = played(*sessions(300), *sessions(200, wins=0.9, **LATER))
    text = visitor.text("/", "release1")
    assert text.startswith("Kart 1.1 No problem found Latest release")
    assert "40.0% of players' sessions run it (200 of 500, from 2026-03-02 to 2026-03-04)" in text
    [[_, _, failed, time, outcomes]] = visitor.rows("/", "release1")
    assert (failed, time, outcomes) == ("0% 0 of 200", "0.5 ms of 2 ms", "won 0.9 better was 0.6")
    assert visitor.text("/", "release1-played").startswith("Kart 1.0 No problem found Most played")
    [own] = visitor.csv("/?csv=release1")
    [row] = cli("report", "health", "--release", "1.1", "--format", "json").json
    for column in ("sessions", "failed_sessions", "decisions", "latency_p95_ms", "outcomes"):
        assert json.loads(own[column]) == row[column]


@pytest.mark.parametrize(
    ("events", "verdict", "reason"),
    [
        (lambda: sessions(99, **LATER), "Too early to tell", "It takes 100 sessions"),
        (lambda: failing(20, **LATER), "Not all right", "failed (load-failed) in 20 of 20"),
        (lambda: failing(2, **LATER), "Needs a look", "Driver failed in 2 of 2 sessions"),
        (lambda: sessions(150, ms=5, **LATER), "Needs a look", "over its budget of 2 ms"),
        (lambda: sessions(150, ms=1.5, **LATER), "Needs a look", "Driver is worse than in 1.0"),
        (lambda: sessions(300, wins=0.2, **LATER), "Needs a look", "has a lower mean of won"),
        (lambda: [event("use", n, **LATER) for n in range(200)], "Not known", "send no summaries"),
    ],
)
def test_a_release_is_not_called_all_right_unless_its_sessions_show_it(
    played, events, verdict, reason
):
    text = played(*sessions(120), *events()).text("/", "release1")
    assert text.startswith(f"Kart 1.1 {verdict}")
    assert reason in text


def test_a_release_that_was_pulled_long_ago_is_still_not_all_right(played):
    visitor = played(*failing(20, **LATER), *sessions(120, occurred_at="2026-05-01T00:00:00Z"))
    assert "model-failing" not in visitor.text("/problems")
    assert verdicts(visitor) == ["Not all right", "No problem found"]


def test_a_made_up_release_does_not_hide_the_one_that_players_have(played):
    visitor = played(*sessions(100), *failing(50), summary("x", release="999"))
    assert verdicts(visitor) == ["Too early to tell", "Not all right"]


def test_no_filter_turns_a_broken_release_green(played):
    visitor = played(*sessions(150, platform="ios"), *failing(50))
    for query in ("platform=ios", "device=gpu", "since=2030-01-01", "behavior=Other"):
        assert verdicts(visitor, f"/?{query}") == ["Not all right"], query


def test_a_healthy_release_says_what_was_not_judged(cli, db):
    uses = (event("use", n, behavior="Boss") for n in range(5))
    cli("ingest", log(*sessions(150), *uses), "--keep-names")
    text = Visitor().text("/", "release1")
    assert "no summaries for Boss; no time budget in the settings for Driver; no release" in text


def test_a_test_build_is_passed_over_and_versions_overrule_the_time(played):
    visitor = played(
        *sessions(300, release="1.9"),
        *sessions(3, release="1.10", occurred_at="2026-03-01T00:00:00Z"),
        *sessions(300, release="1.11", occurred_at="2026-02-28T00:00:00Z"),
    )
    assert re.match("Kart 1.11 .* Compare with 1.9", visitor.text("/", "release1"))


def test_a_game_that_states_no_release_is_judged_as_a_whole(played):
    text = played(*failing(9, release=None, game=None)).text("/", "release1")
    assert text.startswith("An unnamed game, (no release stated) Not all right")


def test_games_with_errors_come_first(played):
    visitor = played(*failing(9, game="Old", occurred_at="2026-01-01T00:00:00Z"), *sessions(100))
    assert verdicts(visitor) == ["Not all right", "No problem found"]


def test_without_summaries_the_page_has_the_lines_that_send_them(cli, db):
    cli("ingest", game(), "--release", "1.0", "--keep-names")
    assert verdicts(Visitor()) == ["Not known"]
    assert 'InferenceEvents.outcome("Runner", "won"' in Visitor().text("/behaviors/Runner")
    for address in ("/", "/games?game=Game"):
        assert "LiveEvents.Start(URL, KEY)" in Visitor().text(address, "senders")
    own = {"game": "Game", "behavior": "Runner"}
    cli("ingest", log(summary(1, 0.5, platform="editor", **own)))
    assert "Summaries have come from an editor" in Visitor().text("/", "senders")
    assert verdicts(Visitor(), "/?platform=editor") == ["Too early to tell"]
    cli("ingest", log(summary(2, 0.5, **own)))
    assert 'id="senders"' not in Visitor().html("/")


def test_two_releases_and_two_models_have_the_rows_of_compare(cli, played):
    visitor = played(*sessions(200), *sessions(200, wins=0.3, **LATER), *failing(30, **LATER))
    expected = cli("report", "compare", "--format", "json").json
    assert {row["verdict"] for row in expected} == {"worse", "unclear"}
    links = visitor.links("/", "release1")
    for text in ("Compare with 1.0", "new model"):
        last_table = dict(visitor.links(dict(links)[text]))["CSV"]
        rows = visitor.csv(last_table)
        for column in ("measure", "from_value", "to_value", "low", "high", "verdict"):
            assert [row[column] for row in rows] == [str(row[column]) for row in expected]


def test_each_problem_of_players_leads_to_its_figures(played):
    visitor = played(*sessions(200), *sessions(200, wins=0.2, **LATER), *failing(30, **LATER))
    causes = {text: href for text, href in visitor.links("/problems") if text.startswith("In rel")}
    [failed] = (href for text, href in causes.items() if "failed" in text)
    [lower] = (href for text, href in causes.items() if "lower mean" in text)
    assert "30 (load-failed)" in visitor.text(failed, failed.partition("#")[2])
    assert "won 0.6 0.2" in visitor.text(lower, lower.partition("#")[2])


def test_a_model_that_never_loaded_has_pages_for_itself_and_its_behavior(played):
    visitor = played(*failing(5))
    links = visitor.links("/problems", "problems")
    assert len(links) > 4
    for _, href in links[1:]:
        assert "model-failing" in visitor.text(href), href


def test_a_model_that_only_a_tag_has_is_compared_with_what_the_game_gives_it(cli, db, repo):
    game(root="repo")
    repo.commit(tag="v1.0")
    cli("ingest", "repo", "--ref", "v1.0", "--game", "Kart", "--keep-names")
    own = {"behavior": "Runner", "file_sha256": sha256(model_bytes(0)).hexdigest()}
    cli("ingest", log(*sessions(120, observation_size=9, **own)))
    assert "takes 8 values but was given 9" in Visitor().text("/", "release1")


def test_a_game_with_no_release_is_listed_with_its_problems(cli, db):
    game(root="Lost", model="Gone.onnx")
    cli("ingest", game(), "Lost", "--keep-names", status=None)
    rows = [row[:2] for row in Visitor().rows("/", "unreleased")]
    assert rows == [["Lost", "1 warning"], ["Game", "none in its scan"]]


def test_a_hotfix_of_an_old_version_does_not_clear_the_highest(cli, db, repo):
    wrong = unity.agent("m_BrainParameters:", "  VectorObservationSize: 105")
    for tag, scene in (("v1.0", unity.agent()), ("v1.1", wrong), ("v1.0.1", unity.agent())):
        game(root="repo", **{"Main.unity": scene})
        repo.commit(tag=tag)
    cli("ingest", "repo", "--ref", "v*", "--keep-names", status=None)
    assert "v1.1" in cli("report", "problems", "--fail-on", "error", status=1).out
    assert cli("report", "--format", "json").json[0]["errors"] > 0
    assert "Release v1.1" in Visitor().text("/problems", "problems")
    assert verdicts(Visitor()) == ["Not all right"]


def test_one_late_summary_does_not_make_a_broken_release_look_well(played):
    visitor = played(*failing(20, **LATER), summary("late", occurred_at="2026-12-01T00:00:00Z"))
    for address in ("/", "/problems"):
        assert "Kart , 1.1 , had 1 error when it was last played" in visitor.text(address)
        assert "No problem was found" not in visitor.text(address)


def test_sessions_without_summaries_prove_nothing(played):
    visitor = played(*(event("use", n) for n in range(200)), *failing(1))
    assert verdicts(visitor) == ["Too early to tell"]


def test_a_small_platform_that_always_fails_is_not_lost_among_the_others(played):
    text = played(*sessions(600), *failing(2, platform="switch")).text("/", "release1")
    assert re.match("Kart 1.0 Needs a look .* failed in 2 of 2 sessions on switch", text)


def test_summaries_of_a_model_that_the_stored_release_lacks_raise_a_doubt(cli, db):
    cli("ingest", game(), "--game", "Kart", "--release", "1.0", "--keep-names")
    cli("ingest", log(*sessions(150, behavior="Runner")))
    text = Visitor().text("/", "release1")
    assert re.match("Kart 1.0 Needs a look .* which the stored release does not have", text)


def test_a_new_platform_counts_in_the_mean_and_is_said_to_be_uncompared(played):
    later = *sessions(100, wins=0.5, **LATER), *sessions(400, wins=0, platform="web", **LATER)
    text = played(*sessions(100, wins=0.5), *later).text("/", "release1")
    assert "won 0.1 with the same platforms 0.5, was 0.5" in text
    assert "nothing earlier on web for Driver" in text


def test_a_hotfix_for_one_platform_is_compared_with_what_that_platform_had(played):
    ios = {"platform": "ios"}
    first = *sessions(150), *sessions(150, **ios), *failing(30, **ios)
    visitor = played(
        *first, *sessions(150, release="1.0.1"), *sessions(150, release="1.0.2", **ios)
    )
    assert re.search(
        "The comparison skips 1.0.1.* Compare with 1.0$", visitor.text("/", "release1")
    )
    [cause] = (href for text, href in visitor.links("/?device=cpu") if "30 of 180" in text)
    assert "30 (load-failed)" in visitor.text(cause, "platforms")


def test_filters_on_a_model_or_an_editor_make_no_statement_untrue(played):
    missing = failing(1, reason="model-missing", file_sha256=None, occurred_at="2026-03-01T00:00Z")
    editor = event("use", "e", platform="editor", behavior="Trial")
    visitor = played(*missing, *sessions(99), *sessions(100, **LATER), editor)
    assert "50.0% of players' sessions" in visitor.text(f"/?model=sha256:{NEW[:12]}", "release1")
    assert "the filters hide them all" in visitor.text("/?platform=editor", "release1")
    assert "Trial" in visitor.text("/behaviors/Trial")


def test_a_game_that_sends_no_use_is_listed_and_found(played):
    visitor = played(*failing(5))
    assert visitor.rows("/games", "games")[0][:3] == ["Kart", "1", "1"]
    for address in ("/behaviors", "/search?q=driv"):
        assert visitor.rows(address, "modelless") == [["Driver", "Kart"]]


def test_a_dashboard_of_a_game_that_the_store_lacks_shows_no_other(cli, played):
    played(*sessions(100))
    cli("report", "--html", "page.html", "--game", "Nope")
    assert not re.search("Kart|No problem was found", Path("page.html").read_text("utf-8"))


def test_a_rejected_event_is_a_problem_but_no_verdict_on_the_release_that_it_names(played):
    visitor = played(*sessions(150))
    with Server() as server:
        server.post([summary(1, file_sha256="?"), summary(2, game="Ghost", file_sha256="?")])
    assert verdicts(visitor) == ["No problem found"]
    assert visitor.text("/", "attention").count("Collectors have rejected") == 2
    for address in ("/problems", "/pipeline"):
        assert {visitor.reply(href).status for _, href in visitor.links(address)} == {200}
