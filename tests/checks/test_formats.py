"""`check --format sarif`, `markdown` and `github`."""

import json
import os
import re
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from inference_events.checks.findings import Code
from inference_events.cli.check.rules import RULES
from inference_events.records.text import for_markdown, for_terminal
from sample_models.generate import ml_agents_model
from tests.checks.support import unity_project, unity_scene, write
from tests.conftest import SAMPLES, skip_outside_ci
from tests.gate.support import retrain

HOSTILE = "<img src=x> [a](http://e.example) @all #1 `b` **c** | {0} %0A ::error::d ##[e]"
SCENE = "Assets/A, 100% é.unity"


@pytest.fixture
def broken(repo, monkeypatch):
    """A change with one error and one retrained model, seen from a folder of the repository."""
    unity_project(ml_agents_model(continuous=2), root="repo/game")
    unity_scene(f"repo/game/{SCENE}", behavior=HOSTILE)
    repo.commit()
    unity_scene(f"repo/game/{SCENE}", behavior=HOSTILE, size=9)
    retrain("repo/game/Assets/Secret.onnx")
    monkeypatch.chdir("repo/game")


def printed(cli, form, *options, status=1):
    return cli("check", "--format", form, *options, status=status)


@pytest.mark.parametrize("options", [[], ["--against", "main", "--complete"], [SAMPLES]])
@pytest.mark.slow
def test_sarif_is_valid(broken, cli, options):
    schema = os.environ.get("INFERENCE_EVENTS_TEST_SARIF_SCHEMA")
    if not schema:
        skip_outside_ci("no schema of SARIF 2.1.0: set INFERENCE_EVENTS_TEST_SARIF_SCHEMA")
    write("inference-events.toml", '[[ignore]]\ncode = "run-nan"\nreason = "None."')
    log = printed(cli, "sarif", *options, status=None).json
    assert log["runs"][0]["results"]
    jsonschema.validate(log, json.loads(Path(schema).read_text("utf-8")))


def test_sarif_has_a_uri_from_the_top_of_the_repository_and_no_link(broken, cli):
    (run,) = printed(cli, "sarif", "--against", "main").json["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "game/Assets/A%2C%20100%25%20%C3%A9.unity"
    assert (result["ruleId"], result["level"]) == ("observation-shape", "error")
    line = Path(SCENE).read_text("utf-8").splitlines()[12]
    ends = {"endLine": 13, "endColumn": len(line) + 1}
    assert place["region"] == {"startLine": 13, "startColumn": 1, **ends}
    assert r"\[a\](http://e.example)" in result["message"]["text"]
    assert "{{0}}" in result["message"]["text"]
    (finding,) = printed(cli, "json").json[0]["findings"]
    assert result["partialFingerprints"] == {"primaryLocationLineHash": finding["fingerprint"]}


def test_sarif_describes_each_rule_as_github_requires(broken, cli):
    (rule,) = printed(cli, "sarif").json["runs"][0]["tool"]["driver"]["rules"]
    for part in ("shortDescription", "fullDescription", "help"):
        assert rule[part]["text"].startswith("An agent's sensors and its model's inputs differ")
    assert sorted(RULES) == sorted(get_args(Code))


def test_sarif_names_the_file_behind_a_link(broken, cli):
    Path(SCENE).rename("../real.txt")
    Path(SCENE).symlink_to("../../real.txt")
    (result,) = printed(cli, "sarif").json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "real.txt"


def test_each_annotation_is_one_command_with_the_name_as_its_text(broken, cli):
    outcome = printed(cli, "github", "--against", "main")
    commands = [re.fullmatch(r"::(\w+) ([^:]*)::(.*)", line) for line in outcome.out.splitlines()]
    assert [command[1] for command in commands] == ["error", "notice", "notice"]
    properties = dict(map(unquote, item.split("=")) for item in commands[0][2].split(","))
    assert properties == {"file": f"game/{SCENE}", "line": "13", "title": "observation-shape"}
    assert unquote(commands[0][3]).startswith(f"{HOSTILE}, Secret.onnx: The agent gives 9")
    assert unquote(commands[1][3]).startswith(f"{HOSTILE}: retrained (game/Assets/Secret.onnx, ")
    assert outcome.err == ""


def rendered(markdown):
    """The kinds of inline element, all the text, and the text outside code."""
    blocks = MarkdownIt("gfm-like", {"linkify": False}).parse(markdown)
    tokens = [token for block in blocks for token in block.children or ()]
    kinds = {block.type for block in blocks} | {token.type for token in tokens}
    plain = "\0".join(token.content for token in tokens if token.type == "text")
    return kinds, "".join(token.content for token in tokens), plain


def test_the_comment_shows_a_name_as_text(broken, cli):
    comment = printed(cli, "markdown", "--against", "main").out
    kinds, text, plain = rendered(comment)
    assert comment.startswith("### inference-events: failed\n")
    assert not kinds & {"html_inline", "html_block", "link_open", "image", "table_open"}
    assert text.count(HOSTILE.replace("`", "")) == 2
    assert f"game/{SCENE}:13" in text
    assert not re.search("[@#]|http", plain)
    printed(cli, "table", "--against", "main", "--comment", "comment.md")
    assert Path("comment.md").read_text("utf-8") == comment
    assert "cannot be written" in printed(cli, "table", "--comment", "no/such.md").err


@given(st.text("ab1 \n\t`*_[]()<>!&#@:;/.\\|~$-+=é", min_size=1, max_size=24))
def test_any_text_stays_one_line_of_text_in_markdown(text):
    kinds, shown, plain = rendered(f"- {for_markdown(text)}")
    inline = {kind for kind in kinds if not kind.startswith(("bullet", "list", "paragraph"))}
    assert inline <= {"inline", "text", "code_inline"}
    assert re.sub("[` ]", "", shown) == re.sub("[` ]", "", for_terminal(text))
    assert not re.search("[@#]|://", plain)


def test_the_comment_stays_short(cli):
    unity_project(ml_agents_model(continuous=2))
    for size in range(9, 60):
        unity_scene(f"game/Assets/{size}.unity", size=size, behavior="n" * 3000)
    comment = printed(cli, "markdown").out
    assert "- and 43 more" in comment
    assert len(comment) < 8000


def test_a_pass_says_what_was_not_compared(cli):
    for form in ("markdown", "github"):
        assert "no agent was compared in full" in printed(cli, form, SAMPLES, status=0).out
