"""What an agent's script adds and reads. Each answer must be what Unity would give, or none."""

# ruff: noqa: E501

import pytest

from inference_events.projects import read_agent
from inference_events.projects.unity.collected import Collector
from tests.projects.unity_project import (
    ROOT,
    agent,
    component,
    guid,
    instance,
    located_agents,
    scan,
    write,
)

SCRIPT = 103
COLLECTING = """public class Runner : {base} {{
public Rigidbody rb; public Transform goal;
{members}
public override void CollectObservations(VectorSensor s) {{
{body}
}} }}
{more}"""
ACTING = """public class Runner : Agent {{
{members}
public override void OnActionReceived(ActionBuffers a) {{
{body}
}} }}"""


def runner(*lines, sizes=(), **options):
    """`sizes` replace its 8 observations and its branches 3, 2."""
    brain = ("m_BrainParameters:", *(f"  {line}" for line in sizes)) if sizes else ()
    return agent(*brain, **options) + component(SCRIPT, ROOT, guid("Runner.cs"), *lines)


def followed(source, *lines, sizes=(), others=None):
    assets = {"R.prefab": runner(*lines, sizes=sizes), "Runner.cs": source} | (others or {})
    (located,) = located_agents(scan(write(assets)), "R.prefab")
    return located.agent


def counts(source, *lines, **options):
    count = followed(source, *lines, **options).observation_count
    return count and count.counts


def collecting(body, members="", more="", base="Agent"):
    return COLLECTING.format(body=body, members=members, more=more, base=base)


MEMBERS = """Rigidbody2D flat; Vector3[] path; List<Ball> balls; Dictionary<string, Ball> named; Vector2Int cell;
Ball ball; Vector2 Aim => ball.spin; Quaternion Turn() => goal.rotation; enum Team { A, B } Team team; Plugin plugin;
float Twice(float v) => v; Vector3 Twice(Vector3 v) => v; T Same<T>(T v) => v; float3 dots;"""
BALL = """class Ball : MonoBehaviour { public Vector2 spin; public static Ball Main { get; } public float position;
public Vector3 Where(int i = 0) => default; public struct Hit { public Vector3 point; } }"""
# fmt: off
WIDTHS = {
    1: ["1", "0.1f", "true", "rb.velocity.x", "Vector3.Distance(goal.position, rb.position)", "(int)team", "team == Team.A",
        "flat.rotation", "flat.angularVelocity", "ball.position", "StepCount / (float)MaxStep", "balls.Count", "goal.position[1]",
        "Mathf.Clamp01(plugin.Anything)", "!plugin.Ready", "rb.useGravity ? 1 : 0f", "UnityEngine.Random.value", "ball?.position ?? 0f",
        "team switch { Team.A => 1f, _ => 0f }", "observation: 2"],
    2: ["flat.velocity", "(Vector2)transform.position", "new Vector2(1, 2)", "Aim * 2", "cell", "named[\"a\"].spin", "Ball.Main.spin",
        "GetComponent<Rigidbody2D>().position", "balls[0].spin.normalized", "cell + Aim", "new float[2]", "new[] { 0.1f, rb.mass }"],
    3: ["transform.localPosition", "this.transform.parent.forward", "(goal.position - rb.position).normalized / 5f", "-rb.velocity",
        "goal.rotation * Vector3.up", "goal.rotation * Aim", "goal.rotation.eulerAngles", "path[0]", "ball.Where()", "ball.transform.up",
        "transform.InverseTransformDirection(plugin.Anything)", "new Ball.Hit().point", "dots * 2", "new List<float> { 1, 2, 3 }"],
    4: ["transform.rotation", "rb.rotation", "Turn() * Quaternion.Inverse(goal.rotation)", "gameObject.transform.localRotation.normalized"],
    None: ["plugin.position", "plugin.Speed * 2", "Twice(1f)", "Same(rb.position)", "Inherited", "rb.useGravity ? Aim : plugin.Aim", "rb.velocity.Flat()"],
}


def case(name, right, body, members="", *lines, **more):
    return pytest.param(right, collecting(body, members, **more), lines, id=name)


ADD = "s.AddObservation(goal.position);"
LOOP = f"for (int i = 0; i < n; i++) {ADD}"
HELPER = f"void Add(VectorSensor s) {{ {ADD} }}"
PART = "class Part : MonoBehaviour {{ public Transform goal; public int n = 2; public {} void Add(VectorSensor s) {{ {} }} }}"
COUNTS = [
    case("one-hot", (5,), "s.AddOneHotObservation((int)team, N); s.AddOneHotObservation(0, range: System.Enum.GetValues(typeof(Team)).Length);", "const int N = 3; enum Team { A, B } Team team;"),
    case("locals", (6,), "{ var v = goal.position; s.AddObservation(v); } { var v = rb.mass; s.AddObservation(v); } Vector2 flat = goal.position; s.AddObservation(flat);"),
    case("long-chain-of-locals", (3,), "var v0 = goal.up; " + "".join(f"var v{i + 1} = v{i} + v{i}; " for i in range(40)) + "s.AddObservation(v40);"),
    case("local-hides-field", (1,), "float v = 1; s.AddObservation(v);", "Vector3 v;"),
    case("field-beside-local", (3,), "if (rb) { float v = 1; } s.AddObservation(v);", "Vector3 v;"),
    case("out-variable", (3,), "Physics.Raycast(goal.position, goal.up, out RaycastHit v); s.AddObservation(v.point);"),
    case("out-var", None, "Get(out var v); s.AddObservation(v);", "float v; void Get(out Vector3 w) { w = default; }"),
    case("deconstruction", None, "var (v, w) = (goal.position, 1); s.AddObservation(v);", "float v;"),
    case("base", (7,), f"base.CollectObservations(s); {ADD}", base="Walker", more="class Walker : Agent { public override void CollectObservations(VectorSensor v) { base.CollectObservations(v); v.AddObservation(transform.rotation); } }"),
    case("base-left-out", (3,), ADD, base="Walker", more="class Walker : Agent { public override void CollectObservations(VectorSensor v) { v.AddObservation(1); } }"),
    case("helper", (6,), "Add(s); var other = s; Add(other);", HELPER),
    case("helper-of-another", (3,), "part.Add(s);", "public Part part;", "part: {fileID: 7}", more=PART.format("", ADD)),
    case("helper-of-another-that-may-be-null", None, "part?.Add(s);", "public Part part;", "part: {fileID: 7}", more=PART.format("", ADD)),
    case("helper-of-another-with-fields", None, "part.Add(s);", "public Part part;", "part: {fileID: 7}", more=PART.format("", LOOP)),
    case("virtual-helper-of-another", None, "part.Add(s);", "public Part part;", "part: {fileID: 7}", more=PART.format("virtual", ADD)),
    case("static-helper", (4,), "Tools.Add(s, goal);", more="static class Tools { public static void Add(VectorSensor v, Transform t) => v.AddObservation(t.rotation); }"),
    case("extension", (4,), "s.AddTurn(goal);", more="static class Tools { public static void AddTurn(this VectorSensor v, Transform t) => v.AddObservation(t.rotation); }"),
    case("extension-overload", None, "s.AddObservation(new Vector3[2]);", more="static class Tools { public static void AddObservation(this VectorSensor v, Vector3[] all) { foreach (var a in all) v.AddObservation(a); } }"),
    case("overloaded-helper", None, "Add(s, 1f);", "void Add(VectorSensor s, float v) { s.AddObservation(v); } void Add(VectorSensor s, Vector3 v) { s.AddObservation(v); }"),
    case("helper-of-the-same-name", None, "base.CollectObservations(s);", HELPER, base="Walker", more="class Walker : Agent { void Add(VectorSensor v) { } public override void CollectObservations(VectorSensor v) { Add(v); } }"),
    case("virtual-helper", (3,), "base.CollectObservations(s);", f"protected override {HELPER}", base="Walker", more="abstract class Walker : Agent { protected abstract void Add(VectorSensor v); public override void CollectObservations(VectorSensor v) { Add(v); } }"),
    case("list-filled-through-a-field", (1,), "var l = new List<float>(); all = l; Fill(); s.AddObservation(l);", "List<float> all; void Fill() { all.Add(1); }"),
    case("plugin", None, f"{ADD} Plugin.Observe(s);"),
    case("kept-in-a-field", None, f"{ADD} kept = s;", "VectorSensor kept;"),
    case("method-group", None, "new List<float> { 1 }.ForEach(s.AddObservation);"),
    case("lambda", None, "items.ForEach(t => s.AddObservation(t.position));", "public List<Transform> items;"),
    case("local-function", None, f"void Add() {{ {ADD} }} Add(); Add();"),
    case("try", None, f"try {{ {ADD} }} catch {{ }}"),
    case("break-in-try", None, f"for (int i = 0; i < 3; i++) {{ {ADD} try {{ break; }} catch {{ }} }}"),
    case("do-while", None, f"int i = 0; do {{ {ADD} }} while (++i < 3);"),
    case("goto", None, f"switch (1) {{ case 1: goto case 2; case 2: {ADD} break; }}"),
    case("syntax-error", None, f"{ADD} s.AddObservation(;"),
    case("grid", (400,), "for (int x = 0; x < 20; x++) for (int y = 0; y < 20; y++) s.AddObservation(x == y);"),
    case("saved-number", (12,), LOOP, "public int n = 1;", "n: 4"),
    case("saved-number-changed", None, LOOP, "public int n = 1; public override void OnEpisodeBegin() { n++; }", "n: 4"),
    case("saved-array", (6,), "foreach (var t in all) s.AddObservation(t.position);", "[SerializeField] Transform[] all;", "all:", "- {fileID: 5}", "- {fileID: 6}"),
    case("saved-floats", (2,), "s.AddObservation(all);", "public List<float> all;", "all:", "- 0.5", "- 1"),
    case("list-filled-elsewhere", None, "foreach (var t in all) s.AddObservation(t.position);", "public List<Transform> all;", "all: []", more="class Boss { void Go(Runner r) { r.all.Add(null); } }"),
    case("list-lent", None, "foreach (var t in all) s.AddObservation(t.position);", "List<Transform> all = new List<Transform>(); public List<Transform> All => all;"),
    case("list-that-grows", None, "seen.Add(1); s.AddObservation(seen);", "List<float> seen = new List<float>();"),
    case("list-returned", (2,), "s.AddObservation(Both());", "List<float> Both() { var l = new List<float>(); l.Add(1); l.Add(2); return l; }"),
    case("array-made-at-start", (5,), "s.AddObservation(all);", "public int n; float[] all; public override void Initialize() { all = new float[n]; }", "n: 5"),
    case("array-made-again", None, "s.AddObservation(all);", "float[] all; void Start() { all = new float[5]; } void Update() { all = new float[6]; }"),
    case("helper-at-start-and-later", None, LOOP, "int n; void Start() { Grow(); } void Update() { Grow(); } void Grow() { n++; }"),
    case("object-made-at-start", (6,), "for (int i = 0; i < rays.n; i++) " + ADD, "Rays rays; void Awake() { rays = new Rays(2); }", more="class Rays { public int n; public Rays(int count) { n = count; } }"),
    case("helper-at-start-and-each-step", None, f"if (n > 0) {ADD} Reset(0); {LOOP}", "int n; void Start() { Reset(2); } void Reset(int k) { if (k > 0) n = k; }"),
    case("found-at-run-time", None, "foreach (var b in FindObjectsOfType<Rigidbody>()) s.AddObservation(b.mass);"),
    case("flag-on", (3,), f"if (on) {ADD}", "public bool on;", "on: 1"),
    case("flag-off", (0,), f"if (on) {ADD}", "public bool on = true;", "on: 0"),
    case("flag-changed", (0, 3), f"if (on) {ADD}", "public bool on; void Update() { on = true; }", "on: 0"),
    case("first-step", (1, 3), f"if (isFirst) {ADD} else s.AddObservation(1); isFirst = false;", "bool isFirst = true;"),
    case("injected", (0, 3), f"if (part == null) return; {ADD}", "[Inject] GameObject part;"),
    case("early-return", (0, 3), f"if (goal == null) return; {ADD}"),
    case("padded-return", (3,), f"if (!goal) {{ s.AddObservation(new float[3]); return; }} {ADD}"),
    case("short-circuit", (0, 3), "bool b = rb.useGravity && Add(s);", f"bool Add(VectorSensor s) {{ {ADD} return true; }}"),
    case("switch", (1, 3), f"switch (StepCount) {{ case 0: {ADD} break; default: s.AddObservation(1); break; }}"),
    case("if-else-directive", (3,), "#if UNITY_6000_0_OR_NEWER\ns.AddObservation(rb.linearVelocity);\n#else\ns.AddObservation(rb.velocity);\n#endif"),
    case("if-directive", (1, 4), f"s.AddObservation(1);\n#if UNITY_EDITOR\n{ADD}\n#endif"),
    case("else-directive", (0, 1, 3), f"#if A\n#elif B\n{ADD}\n#else\ns.AddObservation(1);\n#endif"),
    case("negated-directive", (3,), f"#if A\n{ADD}\n#endif\n#if !A\n{ADD}\n#endif"),
    case("constant-in-directive", None, LOOP, "#if A\nconst int n = 1;\n#else\nconst int n = 2;\n#endif"),
    case("helper-in-directive", None, "Add(s);", f"#if A\n{HELPER}\n#else\nvoid Add(VectorSensor s) {{ }}\n#endif"),
]


def read(name, right, body, members="", *lines):
    return pytest.param(right, ACTING.format(body=body, members=members), lines, id=name)


D, C = "a.DiscreteActions", "a.ContinuousActions"
# The agent has 2 continuous actions and the branches 3, 2. `!` marks what throws at every step.
READS = [
    read("fits", "", f"Go({C}[0], {C}[1]); switch ({D}[0]) {{ case 0: case 2: break; }} if ({D}[1] == 1) Go();"),
    read("case", "d0=3", f"switch ({D}[0]) {{ case 2: Go(); break; case 3: Go(); break; }}"),
    read("locals", "d1=2", f"var d = {D}; var jump = (int)d[1]; if (2 == jump) Go();"),
    read("negative", "d0=-1", f"if ({D}[0] == -1) Go();"),
    read("enum", "d1=2", f"switch ((Move){D}[1]) {{ case Move.Up: Go(); break; case Move.Down: Go(); break; }}", "enum Move { None, Up, Down }"),
    read("constant", "d0=4", f"var v = {D}[0] switch {{ Far => 1, _ => 0 }};", "const int Far = 4;"),
    read("shifted", "", f"var turn = {D}[0] - 1; if (turn == -1) Go();"),
    read("overridden", "", f"var move = {D}[0]; if (Input.anyKey) move = 7; if (move == 7) Go();"),
    read("written", "", f"var d = {D}; if (Input.anyKey) d[0] = 7; if (d[0] == 7) Go();"),
    read("variable", "", f"if ({D}[0] == last) Go();", "int last = -1;"),
    read("loop-over-branches", "", f"for (int i = 0; i < 2; i++) if ({D}[1 - i] == 2) Go();"),
    read("helper-of-one-value", "", f"Move({D}[1]);", "public void Move(int m) { if (m == 2) Go(); }"),
    read("index", "c2! d2!", f"if ({D}[0] == 1) Go(); Go({C}[2], {D}[2]);"),
    read("counter", "c2!", f"base.OnActionReceived(a); Move({C});", "void Move(ActionSegment<float> c) { var i = -1; Go(c[++i], c[++i]); Go(c[++i]); }"),
    read("counter-fits", "", f"int i = 0; Go({C}[i++], {C}[i++]);"),
    read("counter-in-switch", "", f"int i = 0; Go({D}[i++] switch {{ 0 => 1, 1 => 2, 2 => 3, _ => 0 }});"),
    read("saved-loop", "c2!", f"for (int i = 0; i < n; i++) Go({C}[i]);", "public int n;", "n: 3"),
    read("after-return", "c2", f"if (Time.time < 1) return; Go({C}[2]);"),
    read("short-circuit", "d2", f"if (Time.time < 1 && {D}[2] == 1) Go();"),
    read("flag-off", "", f"if (jumps) Go({D}[2]);", "public bool jumps = true;", "jumps: 0"),
    read("flag-on", "d2!", f"if (jumps) Go({D}[2]);", "public bool jumps;", "jumps: 1"),
    read("flag-from-sizes", "", f"if (jumps) Go({D}[2]);", "bool jumps; void Start() { jumps = GetComponent<BehaviorParameters>().BrainParameters.ActionSpec.NumDiscreteActions > 2; }"),
    read("length", "", f"if ({D}.Length > 2 && {D}[2] == 1) Go(); Go({C}.Length == 3 ? {C}[2] : 0); for (int i = 0; i < {C}.Length; i++) Go({C}[i]);"),
    read("length-by-linq", "", f"if ({D}.Count() > 2) Go({D}[2]);"),
    read("length-by-pattern", "", f"if ({D}.Length is 3) Go({D}[2]);"),
    read("length-in-try", "", f"try {{ if ({D}.Length > 2) Go({D}[2]); }} catch {{ }}"),
    read("directive", "c2", f"#if FLYING\nGo({C}[2]);\n#endif"),
]
# fmt: on
HYBRID = "m_ActionSpec:", "  m_NumContinuousActions: 2", "  BranchSizes: 0300000002000000"


def unreachable(found):
    def word(item):
        choice = "" if item.choice is None else f"={item.choice}"
        return f"{item.kind[0]}{item.index}{choice}{'!' * item.always_throws}"

    return " ".join(sorted(map(word, found.unreachable_actions)))


@pytest.mark.parametrize(("right", "value"), [(n, v) for n in WIDTHS for v in WIDTHS[n]])
def test_a_value_counts_by_its_static_type(right, value):
    source = collecting(f"s.AddObservation({value});", MEMBERS, BALL)
    assert counts(source) == (right and (right,))


@pytest.mark.parametrize(("right", "source", "lines"), COUNTS)
def test_the_paths_through_the_code_are_counted_or_left_unknown(right, source, lines):
    assert counts(source, *lines) == right


@pytest.mark.parametrize(("right", "source", "lines"), READS)
def test_only_what_the_sizes_cannot_give_is_unreachable(right, source, lines):
    assert unreachable(followed(source, *lines, sizes=HYBRID)) == right


def test_a_function_that_does_not_override_is_never_called():
    assert counts(collecting(ADD).replace("override ", "")) == (0,)


def test_a_function_that_only_some_builds_have_is_not_counted():
    function = f"public override void CollectObservations(VectorSensor s) {{ {ADD} }}"
    for lines in (f"#if A\n{function}\n#endif", f"#if A\n#else\n{function}\n#endif"):
        assert counts(f"class Runner : Agent {{ Transform goal;\n{lines}\n}}") is None


def test_with_a_space_size_of_0_the_sensor_is_null():
    source = collecting(f"if (s != null) {ADD}")
    assert counts(source, sizes=["VectorObservationSize: 0"]) == (0,)
    assert counts(source) == (3,)


def test_the_functions_of_older_releases_are_followed():
    source = """class Runner : Agent {
        public override void CollectObservations() { AddVectorObs(transform.position); More(); }
        void More() { AddVectorObs(1, 4); }
        public override void AgentAction(float[] act, string text) {
            if (Mathf.FloorToInt(act[1]) == 2) Go(act[2]);
        } }"""
    found = followed(source)
    assert (found.observation_count.counts, unreachable(found)) == ((7,), "d1=2 d2")
    assert counts(source.replace("More(); }", "Plugin.Call(this); }")) is None


def test_a_script_that_sets_the_sizes_is_not_compared_with_the_saved_ones():
    resizing = (
        "void Awake() { p.BrainParameters.VectorObservationSize = 3; p.BrainParameters.ActionSpec = Spec(); }"
        f"public override void OnActionReceived(ActionBuffers a) {{ Go({D}[5]); }}"
    )
    found = followed(collecting(ADD, resizing))
    assert (found.observation_count, found.unreachable_actions) == (None, ())


def test_a_case_that_another_agent_of_the_script_can_choose_is_no_fault():
    source = ACTING.format(members="", body=f"if ({D}[0] == 3 || {D}[0] == 4) Go();")
    larger = runner(sizes=["m_ActionSpec:", "  BranchSizes: 04000000"])
    assert unreachable(followed(source, others={"Boss.prefab": larger})) == "d0=4"


def test_a_prefab_has_no_count_that_all_its_instances_override():
    scene = instance(1000, "R.prefab", (SCRIPT, "n", 2))
    assets = {"R.prefab": runner("n: 0"), "Runner.cs": collecting(LOOP, "public int n;")}
    found = scan(write(assets | {"S.unity": scene}))
    assert located_agents(found, "R.prefab")[0].agent.observation_count is None
    assert located_agents(found, "S.unity")[0].agent.observation_count.counts == (6,)


def test_each_set_of_values_is_followed_once_and_only_with_a_model(monkeypatch):
    runs, follow = [], Collector.counts
    monkeypatch.setattr(Collector, "counts", lambda *given: runs.append(1) or follow(*given))
    assets = {f"R{i}.prefab": runner(f"n: {i % 2}", f"goal: {{fileID: {i}}}") for i in range(6)}
    assets["Idle.prefab"] = agent("m_Model: {fileID: 0}") + component(
        SCRIPT, ROOT, guid("Runner.cs"), "n: 9"
    )
    found = scan(write(assets | {"Runner.cs": collecting(LOOP, "public int n;")}))
    known = [item.agent.observation_count for item in found.located_agents]
    assert sorted(count.counts for count in known if count) == [(0,)] * 3 + [(3,)] * 3
    assert len(runs) == 3  # Once without fields, and once for each `n`.


def test_agents_that_differ_only_in_what_their_script_adds_are_one_agent_of_their_file():
    scene = instance(1000, "R.prefab") + instance(2000, "R.prefab", (SCRIPT, "n", 2))
    assets = {"R.prefab": runner("n: 1"), "Runner.cs": collecting(LOOP, "public int n;")}
    root = write(assets | {"S.unity": scene})
    assert read_agent(root / "Assets" / "S.unity").observation_specs[0].shape == (8,)
