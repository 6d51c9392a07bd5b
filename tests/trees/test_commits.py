"""A commit reads as its checkout does."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from inference_events.files.folders import walk
from inference_events.files.git import Repository
from inference_events.files.objects import Objects
from inference_events.projects import scan_project
from inference_events.records.errors import InputError
from tests.conftest import ROOT
from tests.git import Repo
from tests.ingest.support import put


def test_nothing_in_agents_or_scripts_opens_a_path_itself():
    own_access = re.compile(
        r"\b(?:os\.path\.(?:is|exists|real)|os\.s|open\(|glob\()"
        r"|\.(?:exists|is_file|is_dir|stat|resolve|read_bytes|read_text)\(\)"
    )
    for part in ("projects",):
        for path in (ROOT / "inference_events" / part).rglob("*.py"):
            if path.parent.name != "headless":  # It works on a copy, which it reads from the tree.
                assert not own_access.search(path.read_text("utf-8")), path


@pytest.mark.parametrize("name", ["unity-examples", "godot-examples"])
def test_real_projects_have_the_same_agents_in_git_as_on_disk(repo, corpus, name):
    shutil.copytree(corpus / name, repo.path / "games")
    repo.commit("v1")
    on_disk = [scan_project(project) for project in walk(repo.path).projects]
    shutil.rmtree(repo.path / "games")
    projects = walk(repo.path, Repository(repo.path).tree("v1")).projects
    for project, expected in zip(projects, on_disk, strict=True):
        scan = scan_project(project)
        assert scan.located_agents == expected.located_agents
        assert scan.referenced_models == expected.referenced_models
        assert scan.errors.keys() == expected.errors.keys()
    assert sum(len(scan.located_agents) for scan in on_disk) > 15


def test_links_are_followed_within_the_repository_alone(repo):
    put(repo.path / "shared/a.txt", "inside")
    put("secret.txt", "outside")
    links = {"folder": "shared", "file": "folder/../shared/a.txt", "loop": "loop"}
    links |= {"up": "../secret.txt", "absolute": str(Path("secret.txt").resolve())}
    for name, target in links.items():
        blob = repo.git("hash-object", "-w", put("target", target).resolve())
        repo.git("update-index", "--add", "--cacheinfo", f"120000,{blob},{name}")
    repo.git("add", "shared")
    repo.git("commit", "-m", "Links")
    tree = Repository(repo.path).tree("HEAD")
    assert tree.read_text(repo.path / "folder/a.txt", 99) == "inside"
    assert tree.read_text(repo.path / "file", 99) == "inside"
    assert not any(tree.is_file(repo.path / name) for name in ("loop", "up", "absolute"))
    assert str(repo.path / "shared/a.txt") in walk(repo.path, tree).files


def test_a_file_past_its_limit_is_refused_unread(repo, monkeypatch):
    put(repo.path / "large", bytes(5000))
    repo.commit()
    monkeypatch.setattr(Objects, "read", None)
    with pytest.raises(InputError, match="larger than the limit"):
        Repository(repo.path).tree("HEAD").read_bytes(repo.path / "large", 4999)


def test_a_submodule_is_read_at_its_commit_and_named_if_it_is_absent(repo):
    models = Repo.create("models")
    put(models.path / "a.txt", "old")
    models.commit()
    repo.git("submodule", "add", models.path.as_uri(), "models")
    repo.commit("v1")
    put(repo.path / "models/a.txt", "new")
    Repo(repo.path / "models").commit()
    assert Repository(repo.path).tree("v1").read_text(repo.path / "models/a.txt", 99) == "old"

    clone = repo.clone("clone")
    (error,) = walk(clone.path, Repository(clone.path).tree("v1")).errors
    assert error.path == str(clone.path / "models")
    assert "git submodule update --init" in error.advice


def test_a_result_is_worked_out_again_only_if_what_it_read_has_changed(repo):
    states = [{"a": "1", "b": "1"}, {"other": "x"}, {"b": "2"}, {"b": None}, {"b": "2"}, {"c": ""}]
    for state in states:
        for name, text in state.items():
            (repo.path / name).unlink() if text is None else put(repo.path / name, text)
        repo.commit()
    calls, results = Counter(), []

    def read(tree, name):
        calls[name] += 1
        return tree.read_text(repo.path / name, 99)

    def whole(tree):
        calls["whole"] += 1
        first = tree.remember("a", lambda: read(tree, "a"))
        try:
            second = tree.remember("b", lambda: read(tree, "b"))
        except InputError:
            second = "-"
        return first + second + "c" * tree.is_file(repo.path / "c")

    repository = Repository(repo.path)
    commits = [repository.commit(f"HEAD~{n}") for n in reversed(range(len(states)))]
    for tree in repository.trees(commits):
        results.append(tree.remember("whole", lambda tree=tree: whole(tree)))
    assert results == ["11", "11", "12", "1-", "12", "12c"]
    assert calls == {"whole": 5, "a": 1, "b": 4}
