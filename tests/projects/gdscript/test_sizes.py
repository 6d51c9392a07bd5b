"""A size that is read from GDScript is the one that Godot gives at every step, or it is unknown."""

import os
import shutil

import pytest

from tests.conftest import skip_outside_ci
from tests.projects.gdscript.grammar import generated
from tests.projects.gdscript.sizes import played, read
from tests.projects.gdscript.snippets import SNIPPETS

# Such as 5000:6000, for a run on other programs.
SEEDS = range(*map(int, os.environ.get("INFERENCE_EVENTS_TEST_SEEDS", "0:400").split(":")))


@pytest.fixture
def godot():
    if not shutil.which("godot"):
        skip_outside_ci("no godot on the path")


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)
def test_a_tricky_length_is_right_or_unknown(snippet, tmp_path):
    length = read(snippet.files, tmp_path)["length"]
    assert {length} == snippet.lengths or (length is None and not snippet.is_known)


def test_the_tricky_lengths_are_those_of_godot(godot, tmp_path):
    found = played({index: snippet.files for index, snippet in enumerate(SNIPPETS)}, tmp_path)
    lengths = {SNIPPETS[index].name: sizes["length"] for index, sizes in found.items()}
    assert lengths == {snippet.name: snippet.lengths for snippet in SNIPPETS}


def test_generated_controllers_have_the_sizes_that_godot_gives_or_none(godot, tmp_path):
    programs = {seed: generated(seed) for seed in SEEDS}
    truths = played(programs, tmp_path / "played")
    assert len(truths) > 0.9 * len(programs)
    ours = {seed: read(programs[seed], tmp_path / str(seed)) for seed in truths}
    # The others only state their actions.
    worked_out = [seed for seed in truths if '"size": obs' in programs[seed]["brain.gd"]]
    for kind, seeds in (("length", truths), ("actions", worked_out)):
        known = {seed: ours[seed][kind] for seed in seeds if ours[seed][kind]}
        assert {seed: size for seed, size in known.items() if {size} != truths[seed][kind]} == {}
        steady = [seed for seed in seeds if len(truths[seed][kind]) == 1]
        assert len(known) > len(steady) / 4, "knowing nothing is no way to pass"
