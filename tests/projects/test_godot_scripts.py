import pytest

from inference_events import read_agent
from tests.formats.support import refusal, save
from tests.projects.godot_project import write

TURN = '{"size": 2, "action_type": "continuous"}'
FIRE = '{"size": 6, "action_type": "discrete"}'
SPACE = f'{{"turn": {TURN}, "fire": {FIRE}}}'
EXPECTED = [("turn", "continuous", 2), ("fire", "discrete", 6)]


def script(body, head=""):
    return (
        f"{head}\nfunc get_action_space() -> Dictionary:\n\t{body}\n\nfunc other():\n\treturn 1\n"
    )


def actions(path):
    return [(item.name, item.kind, item.size) for item in read_agent(path).action_spec.actions]


@pytest.mark.parametrize(
    "source",
    [
        script(f"return {SPACE}"),
        script(f"return {SPACE}").replace("\n", "\r\n").replace("\t", "    "),
        script(f'return {{\n\t\t"turn" : {TURN}, # a "return"\n\n#x\n\t\t&"fire": {FIRE},\n}}'),
        script(f"return {SPACE}".replace('"', "'")),
        script(f'return {{turn = {{size = 2, action_type = "continuous"}}, fire = {FIRE}}}'),
        script(f"return {SPACE.replace('6', '3 * 2')}"),
        script(f"return {SPACE.replace('6', 'N + M')}", "const N := 4\n@export var M: int = N / 2"),
        script(f"var space: Dictionary = {SPACE}\n\treturn space"),
        script(f'print("asked")\n\treturn {SPACE}'),
        f"func get_action_space(): return {SPACE}",
    ],
)
def test_a_literal_is_read_in_declared_order_however_it_is_laid_out(source):
    assert actions(save(source.encode(), "brain.gd")) == EXPECTED


@pytest.mark.parametrize(
    "entry",
    [
        '{{ "{}", new Dictionary() {{ {{ "size", {} }}, {{ "action_type", "{}" }} }} }}',
        '["{}"] = new Godot.Collections.Dictionary {{ ["size"] = {}, ["action_type"] = "{}" }}',
    ],
)
def test_a_csharp_controller_is_read(entry):
    entries = ", /* next */\n".join(entry.format(name, size, kind) for name, kind, size in EXPECTED)
    source = f"public override Dictionary get_action_space()\n{{ return new() {{ {entries} }}; }}"
    source = f"public partial class Brain : Node3D {{ {source} }}"
    assert actions(save(source.encode(), "Brain.cs")) == EXPECTED


@pytest.mark.parametrize(
    "sorting",
    [
        "space.sort()\n\treturn space",
        "var keys = space.keys()\n\tkeys.sort()\n\tvar result = {}\n"
        "\tfor key in keys:\n\t\tresult[key] = space[key]\n\treturn result",
    ],
)
def test_a_literal_that_is_then_sorted_is_read_in_sorted_order(sorting):
    source = script(f"var space = {SPACE}\n\t{sorting}")
    assert actions(save(source.encode(), "brain.gd")) == sorted(EXPECTED)


def test_a_controller_inherits_its_action_space():
    base = script(f"return {SPACE}", "class_name Base extends AIController3D")
    assert actions(write({"base.gd": base, "heir.gd": "extends Base\n"}) / "heir.gd") == EXPECTED


@pytest.mark.parametrize(
    "source",
    [
        script(f"return {SPACE}").replace("\n", "\n#"),
        script(f"if hard:\n\t\treturn {SPACE}\n\treturn {{}}"),
        script(f"return {SPACE.replace('6', 'moves.size()')}"),
        script(f"return {SPACE.replace('6', 'n')}", "var n = 6\nfunc grow():\n\tn += 1"),
        script(f"return {SPACE.replace('6', '1 / 0')}"),
        script(f"return {SPACE.replace('6', 'N')}", "const N = N"),
        script(f"return {SPACE.replace('6', '9 ** 9 ** 9')}"),
        script("return " + "(" * 5000),
        script(
            "return A9",
            "".join(f"const A{n + 1} = {f'A{n} + ' * 50}1\n" for n in range(9)) + "const A0 = 1",
        ),
    ],
    ids=range(9),
)
def test_what_only_running_the_script_could_tell_is_never_guessed(source):
    assert "without running it" in str(refusal(save(source.encode(), "brain.gd"), read_agent))


@pytest.mark.parametrize("huge", ["9" * 400, "0x" + "f" * 4000], ids=["decimal", "hex"])
@pytest.mark.parametrize("use", ["var n := {}", "var n: float = {}", 'var n = "%d" % {}'])
def test_a_number_that_no_engine_could_hold_does_not_stop_the_reading(huge, use):
    source = script(f"{use.format(huge)}\n\treturn {SPACE}")
    assert actions(save(source.encode(), "brain.gd")) == EXPECTED


def test_a_long_stretch_of_blank_lines_does_not_stall_the_reading():
    head = "class Brain : AIControllerSharp3D { Dictionary get_action_space() {"
    source = head + "\n\t" * 500_000 + "return new(); } }"
    assert "without running it" in str(refusal(save(source.encode(), "Brain.cs"), read_agent))
