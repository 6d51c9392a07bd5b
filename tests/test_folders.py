from pathlib import Path

import pytest

from inference_events.files.folders import enclosing_project, walk
from inference_events.records.errors import Reason


def create(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def posix(files):
    return [Path(file).as_posix() for file in files]


def test_projects_are_found_at_any_depth_with_the_files_that_their_engine_imports():
    create(
        "s/a/Game/Assets/A.prefab", "s/a/Game/ProjectSettings/P.asset", "s/a/Game/results/A.onnx"
    )
    create("s/b/project.godot", "s/b/level/main.tscn", "s/loose.onnx")
    listing = walk(Path("s"))
    assert [(p.engine, p.root.as_posix(), posix(p.files)) for p in listing.projects] == [
        ("unity", "s/a/Game", ["s/a/Game/Assets/A.prefab"]),
        ("godot", "s/b", ["s/b/project.godot", "s/b/level/main.tscn"]),
    ]
    assert {"s/loose.onnx", "s/a/Game/results/A.onnx"} < set(posix(listing.files))


@pytest.mark.parametrize("sign", ["ProjectSettings/a", "Packages/manifest.json", "Assets/a.meta"])
def test_an_assets_folder_is_a_unity_project_only_with_a_second_sign(sign):
    create("g/Assets/a.png")
    assert walk(Path("g")).projects == []
    create(f"g/{sign}")
    assert [project.engine for project in walk(Path("g")).projects] == ["unity"]


def test_caches_and_hidden_folders_are_skipped():
    folders = [
        "Library",
        "Temp",
        ".git",
        "env/site-packages",
        "Assets/Samples~",
        "Assets/_Recovery",
        "Assets",
    ]
    create("g/Assets/a.meta", *(f"g/{folder}/a.onnx" for folder in folders))
    assert posix(walk(Path("g")).files) == ["g/Assets/a.meta", "g/Assets/a.onnx"]


def test_a_folder_that_is_only_named_like_unitys_cache_is_read():
    names = ["s/g/Assets/a.meta", "s/g/Assets/Library/a.onnx", "s/library/a.onnx", "s/temp/a.onnx"]
    create(*names)
    assert posix(walk(Path("s")).files) == names


def test_links_are_followed_but_no_folder_is_listed_twice(tmp_path):
    create("s/real/a.onnx", "elsewhere/b.onnx")
    for link, target in {"alias": "s/real", "loop": "s", "out": "elsewhere"}.items():
        Path("s", link).symlink_to(tmp_path / target, target_is_directory=True)
    assert sorted(posix(walk(Path("s")).files)) == ["s/out/b.onnx", "s/real/a.onnx"]


def test_a_folder_that_cannot_be_listed_is_reported():
    (error,) = walk(Path("absent")).errors
    assert (error.reason, error.path) == (Reason.UNREADABLE, "absent")


def test_a_file_finds_the_project_around_it(tmp_path):
    create("u/Assets/x/A.prefab", "u/ProjectSettings/a", "g/project.godot", "g/x/a.gd", "a.gd")
    assert enclosing_project(tmp_path / "u/Assets/x/A.prefab").root == tmp_path / "u"
    assert enclosing_project(tmp_path / "g/x/a.gd").root == tmp_path / "g"
    assert enclosing_project(tmp_path / "a.gd") is None
