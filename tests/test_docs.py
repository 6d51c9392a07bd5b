"""The README and the manual against the program."""

import re
import shlex
import shutil

import pytest
import typer.main

from inference_events.cli import app
from tests.conftest import ROOT, SAMPLES

PAGES = {path: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
README = PAGES[ROOT / "README.md"]


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(commands(typer.main.get_command(app)))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_has_help_and_is_in_the_manual(name):
    assert COMMANDS[name].help
    assert f"`{name}" in README
    manual = "\n".join(PAGES.values())
    for parameter in COMMANDS[name].params:
        assert parameter.help
        spellings = [option for option in parameter.opts if option.startswith("-")]
        assert not spellings or any(f"`{option}" in manual for option in spellings), spellings


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / name).resolve() if name else path
            assert target.exists(), (path, name)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w-]", "", item.lower().replace(" ", "-")) for item in headings}
            assert not anchor or anchor in anchors, (path, name, anchor)


def test_the_readme_lists_every_page():
    assert {f"docs/{path.name}" for path in ROOT.glob("docs/*.md")} <= set(
        re.findall(r"\]\((.*?)\)", README)
    )


@pytest.mark.parametrize("page", ["README.md", "docs/store.md"])
def test_the_examples_run(cli, page):
    shutil.copytree(SAMPLES, "sample_models")
    text = PAGES[ROOT / page]
    examples = re.findall(r"^(?:python3 .*/)?inference-events (.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        if re.search("MyGame|^serve|--to http", example):
            continue  # Their own pages' tests run these, with a repository or a collector.
        outcome = cli(*shlex.split(example))
        assert outcome.out or outcome.err
    for program in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(program, {})
