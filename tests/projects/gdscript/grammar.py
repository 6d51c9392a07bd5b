"""Random controllers, each made from a seed. `randi()` stands for the running game.

A rule is a weight and a text, in which `<kind>` is an expression of that kind, `<kind!>` a variable
that can be assigned, `<kind+>` a new variable, and `<block>` more statements. Each program has only
some of the rare rules, so that one doubt does not hide all else.
"""

import random
import re
import textwrap
from dataclasses import dataclass, field, replace

from tests.projects.godot_project import node, scene

# The first rule of each kind needs no other, and ends a derivation.
EXPRESSIONS = {
    "digit": "1 | 0 | 2 | 3 | 4",
    "literal": "<digit> | 7 | 2.0 | 2.5 | 7.0",
    "number": """<literal> | 9:<number!> | 3:<number> + <number> | <number> - <number>
        | <number> * <digit> | 2:<number> / 2 | (<number>) | 9 + -<digit> ** 2 | 2 ** <digit>
        | 2:<array>.size() | len(<array>) | <table>.size() | int(<number>) | float(<number>)
        | (<number> as int) | max(<number>, <number>) | mini(<number>, <number>) | floor(<number>)
        | ceil(<number>) | round(<number>) | clamp(<number>, 1, 3.0) | abs(<number>) | Kind.C
        | Kind.size() | LIMIT | randi() % 3 | (<number> if <test> else <number>) | <vector>.x
        | ([<number>] + <array>)[-1] | ([<number>] + <array>).back() | <table>.get(<key>, []).size()
        | <counting>(<number>) | <counting>() | int(<test>) | <box>.count | <box>.twice""",
    "count": "<digit> | 5:int(abs(<number>)) % 7",
    "test": """randi() % 2 == 0 | 6:randi() % 3 == 0 | 2:<number> > <number>
        | 2:<number> == <number> | <array>.is_empty() | not <test> | <test> and <test>
        | <test> or <test> | <number> in <array> | <number> not in <array> | <table>.has(<key>)
        | <key> in <table> | <array> == <array> | <array>.has(<number>) | <box> is Box
        | <box> == <box> | is_same(<array>, <array>) | same(<number>) is int""",
    "key": '"a" | 3:"b" | &"b" | 1 | 1.0 | true | "k%d" % <digit> | str(<number>) | randi() % 2',
    "vector": "Vector2i(7, 2) | 3:<vector!> | Vector2(<number>, 1) | Vector2i(<number>, 1)",
    "few": "[<literal>] | [] | 2:[<number>, <number>] | [randf(), <number>, 0]",
    "array": """[<literal>] | 14:<array!> | 4:<few> | 2:(<array> + <more>) | <array>.duplicate()
        | <array>.slice(<count>) | <array>.slice(0, -1) | range(<count>) | Array(<array>)
        | Array(<packed>) | (<array> if <test> else <array>) | <rows>[0] | <rows>[-1]
        | <rows>[randi() % 2] | <rows>.back() | <rows>.pick_random() | <table>.a | <table>["a"]
        | <table>.get("a") | <table>.values()[0] | 2:<box>.items | <box>.all() | same(<array>)
        | <array>.map(func(v): return v) | <array>.filter(func(v): return v > 1)
        | (<array> as Array) | 3:<making>(<array>) | <making>() | call("same", <array>)
        | [<array>].max()
        | <table>.keys().map(func(v): return 0) | Array(<typed>) | 2:<eyes>.look() | <eyes>.rays""",
    "packed": """PackedFloat32Array([7]) | 5:<packed!> | PackedFloat32Array(<array>)
        | PackedInt32Array(<array>) | <packed>.duplicate()""",
    "typed": "Array([7], TYPE_FLOAT, &'', null) | 9:<typed!>",
    "rows": """[[0], [1, 2]] | 7:<rows!> | 3:[<array>, <array>] | <rows>.duplicate()
        | <rows>.duplicate(true) | (<rows> + [<array>]) | <rows>.slice(0, 2)
        | <rows>.map(func(row): return row) | (<rows> if <test> else <rows>)""",
    "table": """{"a": [0]} | 7:<table!> | 2:{"a": <array>, "b": <few>} | {a = <array>}
        | <table>.duplicate() | <table>.duplicate(true) | <table>.merged({"c": <array>})
        | (<table> if <test> else <table>)""",
    "box": """Box.new() | 8:<box!> | Box.new(<array>) | BigBox.new(<array>) | same(<box>)
        | (<box> if <test> else <box>) | [<box>].pick_random()""",
    "eyes": "$Eyes | 2:eyes | get_child(0) | get_children().pick_random()",
    "callable": """func(): pass | 2:func(): <simple> | <array!>.append.bind(1) | <doing>
        | <box>.grow | Callable(self, "<doing>") | <array!>.clear""",
}
SIMPLE = """<array!>.append(0) | 9:<array>.append(<number>) | 4:<array>.append_array(<more>)
    | 4:<array!> = <array> | 2:<array!> += <more> | 2:<array>.resize(<count>) | 2:<array>.clear()
    | <array>.pop_back() | <array>.pop_front() | <array>.push_front(<number>) | <array>.reverse()
    | <array>.insert(0, <number>) | <array>.erase(<number>) | <array>.fill(<number>)
    | <array>.sort() | <array>.assign(<array>)
    | <array>.shuffle() | <array>.pop_at(-1) | <array>.remove_at(0)
    | 3:<number!> = <number> | 2:<number!> += <digit> | <number!> /= 2 | <vector!> = <vector>
    | <vector!>.x = <number> | <packed!>.append(<number>) | <packed!> = <array>
    | <typed!>.append(<number>) | <rows>.append(<array>) | <rows!> = <rows> | <rows>.reverse()
    | <rows>[0] = <array> | <rows>[-1] = <array> | <rows>[randi() % 2] = <array> | <rows>.shuffle()
    | <rows>[<count> % 1] += <few> | <rows>.fill(<array>)
    | <table>[<key>] = <array> | <table>.a = <array> | <table>.erase("b")
    | <table>.merge(<table>) | <table>.merge(<table>, true) | <table>.get_or_add(<key>, <array>)
    | <table!> = <table> | <box>.grow() | <box>.items = <array> | <box>.count = <number>
    | <box!> = <box> | 4:<doing>() | 2:<making>(<array>) | <outermost><callable!>.call()
    | <outermost>poked.emit()
    | <callable!> = <callable> | call("<doing>") | set_meta("kept", <array>) | <eyes>.widen()
    | get_meta("kept", []).append(0) | <rows>.map(func(row): row.append(0)) | <eyes>.count = <digit>
    | <test> and <counting>() > 1 | set("<number!>", <digit>) | same(self).<doing>()
    | [self].pick_random().<doing>() | <outermost><eyes>.tell(self) | <eyes>.rays.append(0)"""
STATEMENTS = r"""<simple> | 30:<simple> | 3:var <array+> = <array> | var <array+>: Array = <array>
    | var <array+>: Array = <packed> | 2:var <number+> = <number> | var <number+>: int = <number>
    | var <number+>: float = <number> | var <number+> := randf() | var <number+> := <literal>
    | var <packed+>: PackedFloat32Array = <array> | var <packed+> = <packed> | var <rows+> = <rows>
    | var <typed+>: Array[float] = [7] | var <typed+>: Array[int] = [] | var <table+> = <table>
    | var <box+> = <box> | var <vector+>: Vector2i = <vector> | var <vector+>: Vector2 = <vector>
    | var <callable+> = <callable> | poked.connect(<callable>) | 4:if <test>:<block>
    | 3:if <test>:<block>\nelse:<block> | if <array>:<block>\nelif <test>:<block>
    | 3:if <test>:\n\t<array!>.append(1)\nelse:\n\t<array!>.append(0)
    | 3:for <number+> in <count>:<loop> | for <number+> in 2.5:<loop>
    | for <number+>: float in 3:<loop> | for <number+> in range(<digit>, 0, -2):<loop>
    | for <number+> in <array>.slice(0, 3):<loop> | for <array+> in <rows>.slice(0, 3):<loop>
    | for <other+> in <table>.keys():<loop> | for <other+> in "ab":<loop>
    | for <other+> in Vector2i(1, 3):<loop> | for <other+> in randi() % 6:<loop>
    | for <number+> in 17:<loop> | while randi() % 3 > 0:<loop> | if <test>:\n\t<leave>
    | match <number>:\n\t1, 2:<case>\n\t2.0, 7.0:<case>\n\t_:<case>
    | match <number>:\n\tKind.B:<case>\n\tvar <number+> when <test>:<case>
    | match <rows>:\n\t[var <array+>, ..]:<case> | match <key>:\n\t"b":<case>\n\t1:<case>
    | var <callable+> = func():<lambda> | <wait>
    | var <array+> = <array> if <test> else null\nif <new> != null:\n\t<new>.append(0)\n<drop>
    | var <array+> = <array>\nwhile <new>.size() < 4:\n\t<new>.append(0)
    | var <array+> = <array>\nif <new>.size() > 1:\n\t<new>[-1] = <number>"""
MEMBERS = r"""var <array+> = <few> | 5:var <array+> = <array> | 3:var <number+> = <number>
    | var <number+>: float = <literal> | var <number+> := <literal> | var <array+>: Array
    | @onready var <array+> = <array> | static var <array+> = [0] | static var <number+> = 1
    | var <rows+> = <rows> | var <table+> = <table> | var <box+> = <box>
    | var <vector+> := Vector2() | var <packed+>: PackedFloat32Array
    | var <typed+>: Array[float] = [7] | var <callable+> = <callable>
    | var <number+> = 1:\n\tset(v):\n\t\t<new> = v * 2<setter>
    | var <array+> = [0]:\n\tget:\n\t\treturn <new>.duplicate()"""

BRAIN = """extends Node
signal poked
enum Kind {A, B, C = 4}
const LIMIT = 3
@export var saved := 2
@onready var eyes = $Eyes
class Box:
\tvar items = [0]
\tvar count := 1
\tvar twice:
\t\tget: return count * 2
\tfunc _init(first = [1, 2]):
\t\titems = first
\tfunc grow():
\t\titems.append(count)
\tfunc all():
\t\treturn items
class BigBox extends Box:
\tvar is_big = true
\tfunc grow():
\t\tsuper()
\t\tcount += 1
func same(value):
\treturn value
"""
ROOT = "extends Node\nsignal ticked\n"
EYES = """extends Node
@export var count := 2
var rays = []
func _ready():
\tfor i in count:
\t\trays.append(i)
func look():
\treturn {}
func widen():
\trays.append(0)
func tell(brain):
\tbrain.doing0()
"""
# How a variable of each kind shows in the length.
_SEEN = {
    "array": "obs.append_array({})",
    "packed": "for x in {}:\n\tobs.append(x)",
    "typed": "for x in {}:\n\tobs.resize(obs.size() + int(abs(x) / 2 * 2) % 9)",
    "number": "obs.resize(obs.size() + int(abs({}) / 2 * 2) % 9)",
    "vector": "obs.resize(obs.size() + int(abs({}.x) / 2 * 2) % 9)",
    "rows": "for row in {}:\n\tobs += row",
    "table": "for key in {0}:\n\tobs += {0}[key] + [0]",
    "box": "obs += {}.items",
}


class _NoVariableError(Exception):
    pass


@dataclass
class _Scope:
    variables: list[tuple[str, str]] = field(default_factory=list)
    # What `return` is followed by here.
    result: str = ""
    depth: int = 0
    in_loop: bool = False
    is_repeated: bool = True
    may_wait: bool = False


def _rules(text):
    for rule in re.split(r"\s+\| ", text):
        weight, rest = re.fullmatch(r"(?:(\d+):)?(.*)", rule).groups("1")
        yield int(weight), rest.replace(r"\n", "\n").replace(r"\t", "\t")


_GRAMMAR = EXPRESSIONS | {"simple": SIMPLE, "statement": STATEMENTS, "member": MEMBERS}
_RULES = {kind: list(_rules(text)) for kind, text in _GRAMMAR.items()}


class _Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        share = self.random.choice((0.05, 0.1, 0.2, 0.4))
        self.rules = {
            kind: [first, *(r for r in rest if r[0] > 1 or self.random.random() < share)]
            for kind, (first, *rest) in _RULES.items()
        }
        self.functions = {"doing": [], "making": [], "counting": []}
        self.names = 0
        self.has_statics = False
        self.nesting = self.random.choice((1, 2, 2, 3))

    def derive(self, kind, scope, depth=0):
        weights, texts = zip(*self.rules[kind], strict=True)
        for text in self.random.choices(texts, weights, k=4 if depth < self.nesting + 2 else 0):
            try:
                return self.expand(text, scope, depth + 1)
            except _NoVariableError:
                continue
        return "pass" if kind in ("simple", "statement") else self.expand(texts[0], scope, depth)

    def expand(self, text, scope, depth=0):
        new = []

        def part(match):
            kind, mark = match.groups()
            if mark == "+":
                self.names += 1
                new.append((kind, f"{kind}{self.names}"))
            if mark == "+" or kind == "new":
                return new[-1][1]
            if mark == "!":
                return self.pick([name for other, name in scope.variables if other == kind])
            if kind == "drop":
                new.clear()
                return "pass"
            return self.part(kind, scope, new, depth)

        result = re.sub(r"<(\w+)([!+]?)>", part, text)
        scope.variables += new if text.startswith(("var", "@", "static")) else []
        return result

    def part(self, kind, scope, new, depth):
        inner = replace(scope, variables=scope.variables + new, depth=scope.depth + 1)
        match kind:
            case "block" | "case":
                return self.block(inner, indent=1 if kind == "block" else 2)
            case "loop":
                return self.block(replace(inner, in_loop=True, is_repeated=True))
            case "lambda" | "setter":
                callables = [item for item in scope.variables if item[0] != "callable"]
                own = _Scope(callables, depth=inner.depth)
                return self.block(own, indent=1 if kind == "lambda" else 2)
            case "leave":
                jumps = ["break", "continue"] if scope.in_loop else [f"return {scope.result}"]
                return self.expand(self.pick(jumps), scope)
            case "outermost":  # Anywhere else, the call could come back to itself.
                return self.pick([""] * (scope.may_wait or "{" in scope.result))
            case "wait":
                return self.pick(["await get_parent().ticked"] * scope.may_wait)
            case "more":  # In a loop, an array that is added to itself would fill the memory.
                return self.derive("few" if scope.is_repeated else "array", scope, depth)
            case _ if kind in self.functions:
                return self.pick(self.functions[kind])
        return self.derive(kind, scope, 0 if kind == "simple" and depth < 2 else depth)

    def pick(self, choices):
        if not choices:
            raise _NoVariableError
        return self.random.choice(choices)

    def block(self, scope, most=2, indent=1):
        kind = "statement" if scope.depth < self.nesting else "simple"
        lines = [self.derive(kind, scope) for _ in range(self.random.randint(1, most))]
        return "\n" + textwrap.indent("\n".join(lines), "\t" * indent)

    def function(self, head, members, own=(), result="", **more):
        scope = _Scope([*members, *own], result, depth=1, **more)
        body = self.block(scope)
        return f"func {head}:{body}\n\treturn {self.expand(result, scope)}\n"

    def entry(self, name, members, result):
        scope = _Scope([*members], result.format("[0]", 1), is_repeated=self.has_statics)
        first = self.expand("\n\tvar <array+> = <few>", scope)
        body = first + self.block(scope, most=5)
        shown = [item for item in scope.variables if item[0] in _SEEN]
        shown = self.random.sample(shown, min(len(shown), self.random.randint(1, 3)))
        ending = ["var obs = [0]", *(_SEEN[kind].format(variable) for kind, variable in shown)]
        ending.append("return " + result.format("obs", "obs.size()"))
        return f"func {name}():{body}\n" + textwrap.indent("\n".join(ending), "\t") + "\n"

    def brain(self):
        scope = _Scope([("number", "saved")])
        self.rules["eyes"], eyes = [(1, "<nothing!>")], self.rules["eyes"]  # It is not yet there.
        parts = [self.derive("member", scope, 1) for _ in range(self.random.randint(0, 4))]
        self.rules["eyes"], members = eyes, scope.variables
        self.has_statics = any(part.startswith("static") for part in parts)
        for kind in ("doing", *self.random.choices(list(self.functions), k=2)):
            name = f"{kind}{len(self.functions[kind])}"
            head, own, result = {
                "doing": ("()", (), ""),
                "making": ("(given = [1])", [("array", "given")], "<array>"),
                "counting": ("(given: float = 7)", [("number", "given")], "<number>"),
            }[kind]
            parts.append(self.function(name + head, members, own, result))
            self.functions[kind].append(name)
        for head in ("_init()", "_ready()", "_physics_process(_delta)", "reset()"):
            if self.random.random() < (0.1 if head == "_init()" else 0.35):
                parts.append(self.function(head, members, may_wait=head == "_ready()"))
                self.functions["doing"] += ["reset"] * (head == "reset()")
        parts.append(self.entry("get_obs", members, '{{"obs": {0}}}'))
        space = '{{"move": {{"size": {1}, "action_type": "discrete"}}}}'
        if self.random.random() < 0.25:
            parts.append(self.entry("get_action_space", members, space))
        else:
            parts.append(f"func get_action_space():\n\treturn {space.format(0, 2)}\n")
        return BRAIN + "\n".join(parts)

    def root(self):
        """The controller's parent, which may reach into it."""
        text = ROOT
        for head in ("_ready()", "_physics_process(_delta)"):
            if self.random.random() < 0.15:
                change = self.pick(
                    [
                        *(f"$Brain.{name}()" for name in self.functions["doing"]),
                        *("$Brain.saved += 1", "$Brain/Eyes.widen()"),
                        "var rays = $Brain/Eyes.rays\n\trays.append(0)",
                        "$Brain/Eyes.look().append(0)",
                    ]
                )
                text += f"func {head}:\n\t{change}\n"
        return text


def files(brain, root, look="rays", saved=2, count=3):
    """A project with one controller, which has a sensor below it and a parent above."""
    main = scene(
        "script = <root.gd>\n",
        node('name="Brain" type="Node" parent="."', script="<brain.gd>", saved=saved),
        node('name="Eyes" type="Node" parent="Brain"', script="<eyes.gd>", count=count),
        root='name="Root" type="Node"',
    )
    scripts = {"brain.gd": brain, "root.gd": root, "eyes.gd": EYES.format(look)}
    return _without_idle_functions(scripts) | {"main.tscn": main}


def _without_idle_functions(scripts):
    """One that nothing calls would only put all that it changes in doubt."""
    text = "".join(scripts.values())
    for name in ("grow", "tell", "widen", *re.findall(r"func (\w+ing\d)", text)[::-1]):
        if not re.search(rf"(?<!func )\b{name}\b", "".join(scripts.values())):
            definition = re.compile(rf"(?m)^(\t*)func {name}\(.*\n(\1\t.*\n)+")
            scripts = {path: definition.sub("", source) for path, source in scripts.items()}
    return scripts


def generated(seed):
    program = _Program(seed)
    brain, root = program.brain(), program.root()
    look = program.pick(["rays", "rays.duplicate()"])
    return files(brain, root, look, program.pick([2, 5]), program.pick([1, 3]))
