"""GDScript that invites a wrong length. Each must give what Godot would, or else no length."""

# ruff: noqa: E501
import pytest

from tests.projects.godot_project import controller, node
from tests.projects.test_godot_observations import agents, eyes, length

KIDS = [node('name="Rays" type="Node3D" parent="Brain"')]
KIDS += [node(f'name="R{i}" type="RayCast3D" parent="Brain/Rays"') for i in range(3)]
ITEM = {"item.gd": "class_name Item extends Resource", "a.tres": "[gd_resource format=3]\n"}


def case(name, right, head, body, **more):
    return pytest.param(right, head, body, more, id=name)


def with_root(source, **properties):
    root = node("", script="<root.gd>", **properties).removeprefix("\n[node ]")
    return {"root": root, "files": {"root.gd": "extends Node3D\n" + source}}


# fmt: off
TRAPS = [
    case("out-param-in-process", 5, "var extra = []\nfunc _physics_process(d):\n\tscan(extra)\nfunc scan(into):\n\tinto.resize(4)", "obs = [1] + extra"),
    case("alias-in-process", 5, "var extra = []\nfunc _physics_process(d):\n\tvar e = extra\n\te.resize(4)", "obs = [1] + extra"),
    case("nested-dict-in-process", 5, "var data = {'rays': []}\nfunc _physics_process(d):\n\tdata['rays'].resize(4)", "obs = [1] + data['rays']"),
    case("nested-dict-dot-in-process", 5, "var data = {'rays': []}\nfunc _physics_process(d):\n\tdata.rays = [1,2,3,4]", "obs = [1] + data.rays"),
    case("nested-array-in-process", 5, "var rows = [[], []]\nfunc _physics_process(d):\n\tfor row in rows:\n\t\trow.resize(2)", "obs = [1] + rows[0] + rows[1]"),
    case("own-helper-other-args", 5, "var n = 0\nfunc _ready():\n\tset_n(1)\nfunc reset():\n\tset_n(5)\nfunc set_n(v):\n\tn = v", "for i in n:\n\tobs.append(0)"),
    case("setter-helper-signal", 5, "var last = []\nfunc _ready():\n\tremember([0])\nfunc set_action(a):\n\tremember([1,2,3,4,5])\nfunc remember(v):\n\tlast = v", "obs += last"),
    case("await-parent-ready", 5, "var n = 1\nfunc _ready():\n\tawait get_parent().ready\n\tn = get_parent().size", "obs.resize(n)", **with_root("var size = 2\nfunc _ready():\n\tsize = 5")),
    case("await-child-count", 5, "var n = 1\nfunc _ready():\n\tawait get_tree().process_frame\n\tfor e in get_parent().items:\n\t\tn += 1", "obs.resize(n)", **with_root("var items = []\nfunc _ready():\n\titems = [1,2,3,4]")),
    case("export-setter-scene", 5, "var buf = [0]\n@export var n := 1:\n\tset(v):\n\t\tn = v\n\t\tbuf.resize(v)", "obs += buf", brain=controller(n=5)),
    case("export-setter-clamps", 4, "@export var n := 1:\n\tset(v):\n\t\tn = v * 2", "obs.resize(n)", brain=controller(n=2)),
    case("initializer-sees-default", 2, "@export var n := 2\nvar total = n", "obs.resize(total)", brain=controller(n=5)),
    case("init-sees-default", 2, "@export var n := 2\nvar buf = []\nfunc _init():\n\tbuf.resize(n)", "obs += buf", brain=controller(n=5)),
    case("inferred-int", 3, "var n := 7", "var k := 7\nk /= 2.0\nfor i in k:\n\tobs.append(0)"),
    case("float-return", 7, "func f() -> float:\n\treturn 7", "for i in int(f() / 2 * 2):\n\tobs.append(0)"),
    case("int-return", 3, "func f() -> int:\n\treturn 7 / 2.0", "for i in f():\n\tobs.append(0)"),
    case("as-int", 3, "", "for i in (7 / 2.0) as int:\n\tobs.append(0)"),
    case("as-float", 7, "", "for i in int((7 as float) / 2 * 2):\n\tobs.append(0)"),
    case("floor-float", 7, "", "for i in int(floor(7.5) / 2 * 2):\n\tobs.append(0)"),
    case("ceil-div", 4, "", "for i in ceil(ceil(6.5) / 2):\n\tobs.append(0)"),
    case("vector2-float", 7, "var size = Vector2(7, 7)", "for i in int(size.x / 2 * 2):\n\tobs.append(0)"),
    case("vector2i-trunc", 3, "", "var g = Vector2i(7 / 2.0, 1)\nfor i in g.x:\n\tobs.append(0)"),
    case("as-null", 1, "", "obs.append(1)\nfor c in $Rays.get_children():\n\tvar a = c as Area3D\n\tif a:\n\t\tobs.append(0)", nodes=KIDS),
    case("children-added-via-export", 5, "@export var holder: Node3D\n", "for c in holder.get_children():\n\tobs.append(0)", nodes=KIDS, brain=controller(holder='NodePath("Rays")'), **with_root("@export var box: Node3D\nfunc _ready():\n\tgrow.call_deferred()\nfunc grow():\n\tbox.add_child(Node3D.new())\n\tbox.add_child(Node3D.new())", box='NodePath("Brain/Rays")')),
    case("children-added-by-own-script-via-var", 5, "@export var holder: Node3D\nfunc reset():\n\twhile holder.get_child_count() < 5:\n\t\tholder.add_child(Node3D.new())", "for c in holder.get_children():\n\tobs.append(0)", nodes=KIDS, brain=controller(holder='NodePath("Rays")')),
    case("child-is-removed", 2, "func reset():\n\t$Rays.remove_child($Rays/R0)", "for c in $Rays.get_children():\n\tobs.append(0)", nodes=KIDS),
    case("child-frees-itself", 3, "", "for c in $Rays.get_children():\n\tobs.append(0)", nodes=[*KIDS, eyes("Once", "Brain/Rays", "once.gd")], files={"once.gd": "extends Node3D\nfunc _ready():\n\tqueue_free()\n"}),
    case("enum-default", 3, "enum M {A, B}\n@export var mode: M", "obs.append(0)\nif mode == M.A:\n\tobs += [1, 2]"),
    case("enum-default-match", 3, "enum M {A, B}\n@export var mode: M", "obs.append(0)\nmatch mode:\n\tM.A: obs += [1, 2]\n\tM.B: obs += [1]"),
    case("vector-default", 3, "var v: Vector3", "obs.append(0)\nif v != null:\n\tobs += [1, 2]"),
    case("stringname-default", 3, "@export var v: StringName", "obs.append(0)\nif v == '':\n\tobs += [1, 2]"),
    case("dict-key-set-later", 3, "var d = {'a': 0}\nfunc _process(x):\n\td.b = 1\n\td.c = 2", "obs = d.values()"),
    case("dict-get-or-add", 3, "var d = {'a': 0}\nfunc _process(x):\n\td.get_or_add('b', 1)\n\td.get_or_add('c', 1)", "obs = d.values()"),
    case("index-int-element", 5, "var sizes = [1]\nfunc reset():\n\tsizes[0] = 5", "obs.resize(sizes[0])"),
    case("flags-array", 3, "var on = [false, false]\nfunc reset():\n\ton[0] = true\n\ton[1] = true", "obs.append(0)\nfor f in on:\n\tif f:\n\t\tobs.append(1)"),
    case("lambda-captured", 3, "", "var add = func(v): obs.append(v)\nobs.resize(1)\nadd.call(1)\nadd.call(2)"),
    case("lambda-defined-then-clear", 3, "var o = []", "var add = func(v): o.append(v)\no.clear()\nadd.call(1)\nadd.call(2)\nobs = [1] + o"),
    case("callable-map", 3, "var o = []\nfunc add(v):\n\to.append(v)", "o = [0]\n[1,2].map(add)\nobs = o"),
    case("callable-call", 3, "", "obs.append(0)\nvar f = obs.append\nf.call(1)\nf.call(2)"),
    case("lambda-calls-helper", 3, "var o = []\nfunc add(v):\n\to.append(v)", "o = []\nadd(0)\n[1,2].map(func(v): add(v))\nobs = o"),
    case("back-append", 3, "", "var rows = [[0]]\nrows.back().append(1)\nrows.back().append(1)\nobs = rows[0]"),
    case("deep-duplicate", 1, "const T = {'o': [0]}", "var d = T.duplicate(true)\nd['o'].append(1)\nobs = T['o']"),
    case("deep-duplicate-frames", 4, "", "var t = [[0]]\nvar a = t.duplicate(true)\nvar b = t.duplicate(true)\na[0].append(1)\nb[0].append(1)\nobs = a[0] + b[0]"),
    case("long-loop-cap", 10, "", "for i in 20:\n\tif obs.size() < 10:\n\t\tobs.append(0)"),
    case("long-loop-cap-rays", 10, "var rays = []\nfunc _ready():\n\trays.resize(36)", "for r in rays:\n\tif obs.size() >= 10:\n\t\tcontinue\n\tobs.append(0)"),
    case("long-loop-window", 5, "", "for i in 20:\n\tobs.append(0)\n\tif obs.size() > 5:\n\t\tobs.pop_front()"),
    case("shadow-member", 3, "var n = 3", "if gears > 0:\n\tvar n = 1\nobs.resize(n)"),
    case("shadow-loop", 3, "var size = 3", "for size in [1]:\n\tpass\nobs.resize(size)"),
    case("signal-connected-setup", 5, "var n = 2\nfunc _ready():\n\tsetup(2)\n\tget_parent().resized.connect(setup)\nfunc setup(v):\n\tn = v", "obs.resize(n)", **with_root("signal resized(v)\nfunc _ready():\n\tresized.emit(5)")),
    case("foreign-nested", 5, "var cfg = {'n': 2}", "obs.resize(cfg.n)", **with_root("func _ready():\n\t$Brain.cfg.n = 5")),
    case("autoload-dict", 5, "", "obs.resize(Config.data.rays)", files={"project.godot": '[autoload]\nConfig="*res://config.gd"\n', "config.gd": "extends Node\nvar data = {'rays': 2}\n", "menu.gd": "extends Node\nfunc _ready():\n\tConfig.data.rays = 5\n"}),
    case("autoload-set-dynamic", 5, "", "obs.resize(Config.rays)", files={"project.godot": '[autoload]\nConfig="*res://config.gd"\n', "config.gd": "extends Node\nvar rays = 2\nfunc _ready():\n\tvar saved = JSON.parse_string(FileAccess.get_file_as_string('res://c.json'))\n\tfor key in saved:\n\t\tset(key, saved[key])\n"}),
    case("static-registry", 4, "static var all = []\nfunc _ready():\n\tall.append(self)", "for a in all:\n\tobs += [1,2]", nodes=[controller("Brain2")]),
    case("autoload-registry", 4, "func _ready():\n\tGame.players.append(self)", "for a in Game.players:\n\tobs += [1,2]", nodes=[controller("Brain2")], files={"project.godot": '[autoload]\nGame="*res://game.gd"\n', "game.gd": "extends Node\nvar players = []\n"}),
    case("parent-registry", 4, "func _ready():\n\tget_parent().register(self)", "for a in get_parent().players:\n\tobs += [1,2]", nodes=[controller("Brain2")], **with_root("var players = []\nfunc register(p):\n\tplayers.append(p)")),
    case("not-eq-precedence", 2, "var n = 2", "obs.append(0)\nif not n == 3:\n\tobs.append(0)"),
    case("bang-eq", 2, "var n = 2", "obs.append(0)\nif !n == 3:\n\tobs.append(0)"),
    case("not-gt", 2, "var n = 2", "obs.append(0)\nif not n > 3:\n\tobs.append(0)"),
    case("pow", 18, "", "obs.resize(2 * 3 ** 2)"),
    case("dyn-loop-self-append", 4, "", "obs = [1]\nfor x in obs:\n\tif obs.size() < 4:\n\t\tobs.append(0)"),
    case("unknown-call-self", 3, "var o = []\nfunc add(v):\n\to.append(v)", "o = []\nadd(0)\nfor s in get_tree().get_nodes_in_group('s'):\n\ts.write_to(self)\nobs = o", files={"s.gd":"extends Node\nfunc write_to(c):\n\tc.add(1)\n"}),
    case("unknown-call-dict", 3, "", "obs = [0]\nvar d = {'o': obs}\nget_tree().current_scene.fill(d)"),
    case("array-or-null", 3, "", "obs = [0]\nvar t = [[0], [0]]\nfor r in t.filter(func(x): return true):\n\tr.append(1)\nobs += t[0]"),
    case("recursion", 5, "var o = []\nfunc add(n):\n\tif n > 0:\n\t\to.append(n)\n\t\tadd(n - 1)", "o = []\nadd(5)\nobs = o"),
]
EACH = "for item in all:\n\tobs.append(0)"
KNOWN = [
    case("child-by-index", 3, "", "obs = get_child(0).get_observation()", nodes=[eyes()]),
    case("has-node", 3, "", "obs = [0]\nif has_node('Eyes'):\n\tobs = $Eyes.get_observation()", nodes=[eyes()]),
    case("children-by-type", 3, "", "for c in $Rays.get_children():\n\tif c is RayCast3D:\n\t\tobs.append(0)", nodes=[*KIDS, node('name="M" type="Node" parent="Brain/Rays"')]),
    case("enum-default", 2, "enum Mode {A, B}\n@export var mode: Mode", "obs = [0, 0] if mode == Mode.A else [0]"),
    case("precedence", 18, "", "if not gears == 4 and 1 in [1]:\n\tobs.resize(2 * 3 ** round(2.2))"),
    case("setter", 5, "var all = [0]\n@export var n := 1:\n\tset(v):\n\t\tn = v\n\t\tall.resize(v)", EACH, brain=controller(n=5)),
    case("packed-floats", 3, "@export var all: PackedFloat32Array", EACH, brain=controller(all="PackedFloat32Array(-30, 0, 30)")),
    case("packed-vectors", 3, "@export var all: PackedVector2Array", EACH, brain=controller(all="PackedVector2Array(0, 0, 1, 1, 2, 2)")),
    case("resources-and-nulls", 3, "@export var all: Array", EACH, brain=controller(all="[<eyes.gd>, null, null]")),
    case("typed-resources", 2, "@export var all: Array[Item]", EACH, brain=controller(all="Array[<item.gd>]([<a.tres>, <a.tres>])"), files=ITEM),
]
# fmt: on


@pytest.mark.parametrize(("right", "head", "body", "more"), TRAPS)
def test_a_length_is_right_or_not_given(right, head, body, more):
    found = agents(body, head, **more)
    assert found
    for agent in found:
        assert agent.observation_specs is None or agent.observation_specs[0].shape == (right,)


@pytest.mark.parametrize(("right", "head", "body", "more"), KNOWN)
def test_an_ordinary_idiom_is_worked_out(right, head, body, more):
    assert length(body, head, **more) == right


def test_building_long_arrays_counts_toward_the_limit_of_steps():
    assert length("obs = [0]\nfor i in 15:\n\tvar a = range(1000000)") == "func get_obs():"
