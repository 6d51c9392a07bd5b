"""`problems` and `batches`."""

from hashlib import sha256
from pathlib import Path

from inference_events.reports.catalog import REPORTS
from tests.conftest import SAMPLES
from tests.ingest.support import lines, put
from tests.projects import unity_project as unity
from tests.reports.stores import game, hash_of, model, short_event, time


def troubled(stores):
    misfit = (SAMPLES / "Continuous.onnx").read_bytes()
    game(**{"A.onnx": misfit, "Lost.unity": unity.agent(name="Lost", model="Gone.onnx")})
    put("events.jsonl", lines(0, "{broken\n", 1))
    stores.ingest(".", at="2026-01-01")


def test_problems_lists_findings_and_rejections_with_the_errors_first(stores):
    troubled(stores)
    rows = stores.values("severity kind code behavior_name line location", "problems")
    assert sorted(set(rows), key=rows.index) == [
        ("error", "finding", "action-size", "Runner", None, _path("Game/Assets/Main.unity")),
        ("error", "rejection", "invalid-json", None, 2, _path("events.jsonl")),
        ("warning", "finding", "model-missing", "Lost", None, _path("Game/Assets/Lost.unity")),
    ]
    [overview] = stores.report()
    assert overview["problems"] == len(rows)
    assert sum(overview[kind] for kind in ("errors", "warnings", "rejections")) == len(rows)
    table = stores.run("report", "problems").out
    assert "rejected  invalid-json" in table
    assert "events.jsonl:2" in table


def test_a_fault_is_listed_once_however_many_files_show_it(stores):
    lost = unity.agent("m_BehaviorType: 2", name="Lost", model="Gone.onnx")
    unreadable = unity.agent(name="Blank", model="Empty.onnx")
    scenes = {"1.unity": lost, "2.unity": lost, "3.unity": unreadable, "Empty.onnx": b""}
    game(**scenes)
    stores.ingest(".", at="2026-01-01")
    assert stores.values("severity kind code", "problems") == [
        ("error", "finding", "model-missing"),
        ("error", "rejection", "empty"),
    ]
    assert stores.values("code", "problems", "--behavior", "Blank") == [("model-unreadable",)]


def test_a_filter_keeps_the_findings_that_it_is_about(stores):
    troubled(stores)

    def codes(*filters):
        return set(stores.values("kind code", "problems", *filters))

    assert codes("--behavior", "Lost") == {("finding", "model-missing")}
    assert codes("--model", hash_of("Game/Assets/A.onnx")) == {("finding", "action-size")}
    assert codes("--origin", "log") == codes("--since", "2026-01-02") == set()
    assert codes("--until", "2026-01-01") == codes()


def test_a_problem_that_was_mended_is_gone(stores):
    game(**{"A.onnx": (SAMPLES / "Continuous.onnx").read_bytes()})
    put("Broken.onnx", b"")
    stores.ingest(".", at="2026-01-01")
    assert set(stores.values("code", "problems")) == {("action-size",), ("empty",)}
    game()
    model("Broken.onnx")
    stores.ingest(".", at="2026-01-02")
    assert stores.report("problems") == []
    assert stores.run("report", "problems").err == "No problems.\n"


def test_a_finding_that_only_informs_is_no_problem(stores):
    game()
    put("Game/Packages/manifest.json", "{}")
    stores.ingest("Game", at="2026-01-01")
    severities = stores.run("query", "SELECT DISTINCT severity FROM findings", "--format", "json")
    assert severities.json == [{"severity": "info"}]
    assert stores.report("problems") == []


def test_batches_tell_what_each_run_did_the_latest_first(stores):
    model("shelf/A.onnx")
    put("shelf/Empty.onnx", b"")
    stores.ingest("shelf", at="2026-01-01")
    model("shelf/Copy/A.onnx")
    stores.ingest("shelf", at="2026-01-02")
    columns = "batch_id started_at status read stored duplicate rejected unchanged"
    assert stores.values(columns, "batches") == [
        (2, time("2026-01-02"), "done", 1, 0, 1, 0, 2),
        (1, time("2026-01-01"), "done", 2, 1, 0, 1, 0),
    ]
    assert stores.values("batch_id", "batches", "--since", "12h") == [(2,)]
    assert stores.values("batch_id", "batches", "--until", "2026-01-01") == [(1,)]


def test_batches_count_the_lines_of_plain_text_in_a_log(stores):
    stores.ingest(put("player.log", lines("Engine started\n", 0, "Bye\n")), at="2026-01-01")
    assert stores.values("stored text_lines", "batches") == [(1, 2)]


def test_a_model_in_the_field_is_a_warning_until_its_file_is_ingested(stores):
    known = model("Driver.onnx")
    uses = [("01", "Kart", "ios"), ("02", "Kart", "web"), ("03", "Soccer", "web")]
    events = (short_event(f"2026-01-{d}", "Driver.onnx", game=g, platform=p) for d, g, p in uses)
    stores.ingest(put("log.jsonl", "".join(events)), at="2026-02-01")
    unknown = f"sha256:{sha256(Path('Driver.onnx').read_bytes()).hexdigest()}"
    columns = "game_name found_at severity code model_hash location_hash"
    assert sorted(stores.values(columns, "problems")) == [
        (game_name, time(day), "warning", "model-unknown", unknown, None)
        for game_name, day in (("Kart", "2026-01-01"), ("Soccer", "2026-01-03"))
    ]
    assert stores.values("problems warnings") == [(2, 2)]
    assert stores.values("game_name", "problems", "--game", "Kart") == [("Kart",)]
    assert stores.values("game_name", "problems", "--since", "2026-01-03") == [("Soccer",)]
    assert stores.values("events", "models", "--model", unknown[:15].upper()) == [(3,)]
    assert "Ingest the file, or the project" in stores.run("report", "problems").out
    assert f"{unknown[:19]} " in stores.run("report", "usage", "--by", "model").out
    for name in REPORTS:
        assert "None" not in stores.run("report", name).out
    stores.run("report", "--html", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert page.count("model-unknown") == 2
    assert f'<bdi class="long">{unknown}</bdi>' in page
    assert "None" not in page

    stores.ingest("Driver.onnx", at="2026-02-02")
    assert stores.report("problems") == []
    assert stores.values("model_hash uses", "models") == [(known, 3)]


def _path(name):
    return str(Path(name).resolve())
