"""The README and the manual against the program."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from docs import generate
from tests.conftest import ROOT
from tests.tools import tool

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for pattern in ("*.md", "docs/**/*.md", "benchmarks/*.md", "sample_models/*.md")
    for path in sorted(ROOT.glob(pattern))
}
COMMANDS = dict(generate.all_commands())
# Times, commits and ids differ from one demo to the next.
_VARIES = r"\d{4}-\d\d-\d\d( \d\d:\d\d(:\d\dZ?)?)?|\b[0-9a-f]{8}\b(-[0-9a-f-]{27})?"


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def demo(cli, monkeypatch):
    cli("demo")
    monkeypatch.chdir("inference-events-demo")


def test_the_generated_pages_are_up_to_date():
    for name, text in generate.pages().items():
        assert PAGES[f"docs/reference/{name}"] == text, "run `python -m docs.generate`"


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = ((ROOT / page).parent / name).resolve() if name else ROOT / page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = {re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings}
                assert anchor in anchors, (page, name, anchor)


def test_the_readme_lists_every_page():
    pages = {page for page in PAGES if page.startswith("docs/")}
    assert pages <= set(re.findall(r"\]\((.*?)\)", PAGES["README.md"]))


def test_every_option_that_a_page_shows_exists():
    for page, text in PAGES.items():
        for line in re.findall(r"^inference-events (.*)", "".join(blocks("sh", text)), re.M):
            words = shlex.split(line, comments=True)
            command = COMMANDS.get(words[0]) or COMMANDS[" ".join(words[:2])]
            known = {option for parameter in command.params for option in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known, (page, line)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if blocks("console", text)])
def test_the_examples_print_what_the_page_shows(cli, demo, page, monkeypatch):
    for step in re.split(r"^\$ ", "".join(blocks("console", PAGES[page])), flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        program, *arguments = shlex.split(line)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "git":
            subprocess.run([tool("git"), *arguments], check=True)
        else:
            outcome = cli(*arguments, status=int("\nFailed" in shown or "--fail-on" in line))
            printed = (outcome.out or outcome.err).replace("\\", "/")
            parts = re.sub(_VARIES, "?", shown).split("...")
            assert re.fullmatch(
                ".*".join(map(re.escape, parts)), re.sub(_VARIES, "?", printed), re.DOTALL
            ), f"$ {line}\n{printed}"


def test_the_example_of_the_python_api_runs(demo, capsys):
    exec(*blocks("python", PAGES["docs/reference/api.md"]), {})
    assert capsys.readouterr().out == "[{'n': 18}]\nfits True []\nfits True []\n"
    assert len(Path("driver.csv").read_text("utf-8").splitlines()) == 17


def test_the_examples_of_events_are_stored(cli):
    texts = blocks("json", PAGES["docs/ingest.md"] + PAGES["docs/reference/formats.md"])
    for number, text in enumerate(texts):
        Path(f"{number}.json").write_text(text, "utf-8")
        summary = cli("ingest", f"{number}.json", "--db", f"{number}.db", "--format", "json").json
        assert (summary["stored"], summary.get("ignored_keys", [])) == (1, [])
    assert len(texts) == 3
