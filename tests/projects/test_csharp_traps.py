"""C# that invites a wrong size. Each must give what Unity would, or else no size."""

# ruff: noqa: E501
import pytest

from tests.projects.test_unity_scripts import with_script

NOSE = """public class Nose : SensorComponent {{
{members}
public override ISensor[] CreateSensors() {{
int n = 1;
{body}
return new ISensor[] {{ new Smell(n) }}; }} }}
class Smell : ISensor {{
    readonly ObservationSpec m_Spec;
    public Smell(int size) {{ m_Spec = ObservationSpec.Vector(size); }}
    public ObservationSpec GetObservationSpec() => m_Spec;
    public string GetName() => "Smell";
}}
{more}"""


def shape(members, body, lines, others=None, more=""):
    source = NOSE.format(members=members, body=body, more=more)
    smell, _ = with_script(source, *lines, others=others).observation_specs
    return smell.shape


def case(name, right, members, body, *lines, **more):
    return pytest.param(right, members, body, lines, more, id=name)


# fmt: off
TRAPS = [
    case("switch-calls-helper", 5, "public int mode; int size; void Add(int k) { size += k; }", "size = 0; Add(2); switch (mode) { case 1: Add(3); break; } n = size;", "mode: 1"),
    case("foreach-lambda-helper", 5, "public List<int> parts; int size; void Add(int k) { size += k; }", "size = 0; Add(2); parts.ForEach(p => Add(p)); n = size;", "parts: 03000000"),
    case("local-function", 5, "", "void Add(int k) { n += k; } n = 2; Add(3);"),
    case("local-function-after", 5, "", "Add(4); return new ISensor[] { new Smell(n) }; void Add(int k) { n += k; }"),
    case("double", 7, "", "double d = 7; n = (int)(d / 2 * 2);"),
    case("double-cast-floor", 7, "public int cells;", "n = (int)((double)cells / 2 * 2);", "cells: 7"),
    case("float32-b", 3, "public float range, step;", "n = Mathf.FloorToInt(range / step);", "range: 0.3", "step: 0.1"),
    case("float32-loop", 10, "", "n = 0; for (float t = 0; t < 1f; t += 0.1f) n++;"),
    case("float-return", 7, "float F() => 7;", "n = (int)(F() / 2 * 2);"),
    case("float-prop", 4, "public int cells; float W => cells;", "n = Mathf.CeilToInt(W / 2);", "cells: 7"),
    case("mathf-floor", 4, "", "n = Mathf.CeilToInt(Mathf.Floor(7.5f) / 2);"),
    case("enum-default", 5, "enum M { A, B } M mode;", "n = mode == M.A ? 5 : 2;"),
    case("enum-default-unsaved", 5, "public enum M { A, B } public M mode;", "n = mode == M.A ? 5 : 2;"),
    case("nonserialized-stale", 2, "[System.NonSerialized] public int k = 2;", "n = k;", "k: 9"),
    case("readonly-stale", 2, "public readonly int k = 2;", "n = k;", "k: 9"),
    case("case-collision", 5, "public int size; [SerializeField] int m_Size;", "n = size;", "size: 5", "m_Size: 9"),
    case("case-collision2", 5, "public int Size = 5; ", "n = Size;", "size: 9"),
    case("static-ctor", 5, "static int k = 1; static Nose() { k = 5; }", "n = k;"),
    case("static-ctor-readonly", 5, "static readonly int k; static Nose() { k = 4; }", "n = k + 1;"),
    case("ctor", 5, "int k = 1; public Nose() { k = 5; }", "n = k;"),
    case("onvalidate-private", 5, "int k = 1; void OnValidate() { k = 5; } void Awake() { OnValidate(); }", "n = k;"),
    case("reset-called", 5, "int k = 1; public void Reset() { k = 5; } void Awake() { Reset(); }", "n = k;"),
    case("list-filled-awake", 5, "List<Collider> cs = new List<Collider>(); void Awake() { GetComponentsInChildren(cs); }", "n = 1 + cs.Count;"),
    case("list-filled-now", 5, "List<Collider> cs = new List<Collider>();", "GetComponentsInChildren(cs); n = 1 + cs.Count;"),
    case("list-filled-local", 5, "", "var cs = new List<Collider>(); GetComponentsInChildren<Collider>(true, cs); n = 1 + cs.Count;"),
    case("insertrange", 3, "List<int> l = new List<int>(); void Awake() { l.InsertRange(0, new[] {1,2}); }", "n = 1 + l.Count;"),
    case("2d-array", 6, "", "var g = new int[,] { {1,2,3}, {4,5,6} }; n = g.Length;"),
    case("2d-array-foreach", 6, "static readonly int[,] G = { {1,2,3}, {4,5,6} };", "n = 0; foreach (var x in G) n++;"),
    case("linq-reverse", 2, "", "var a = new[] {2,3}; var b = a.Reverse(); n = a[0];"),
    case("struct-copy", 2, "struct S { public int k; }", "var a = new S { k = 2 }; var b = a; b.k = 5; n = a.k;"),
    case("lazy-null-array", 5, "float[] buf;", "if (buf == null) buf = new float[5]; n = buf.Length;"),
    case("lazy-null-list", 3, "List<string> names;", "if (names == null) { names = new List<string> {\"a\",\"b\"}; } n = names.Count + 1;"),
    case("lazy-string", 5, "string s;", "n = s == null ? 5 : 1;"),
    case("ifdef-array", 2, "", "var a = new[] { 1,\n#if LEGACY\n2,\n#endif\n3 }; n = a.Length;"),
    case("shadow", 3, "int size = 3;", "for (int size = 0; size < 1; size++) {} n = size;"),
    case("new-hiding", 2, "", "n = new B().Get();", more="class A { const int K = 2; public int Get() => K; } class B : A { const int K = 5; }"),
    case("private-same-name", 2, "", "n = new B().Get();", more="class A { int size = 2; public int Get() => size; } class B : A { int size = 5; }"),
    case("overload-inherited", 2, "", "n = new B().Get();", more="class A { public int Get() => 2; } class B : A { public int Get(int k) => 5; }"),
    case("ctor-overload-types", 5, "", "n = new A(5).k;", more="class A { public int k = 1; public A(int v) { k = v; } public A(string s) { k = 2; } }"),
    case("ctor-overload-zero", 6, "", "n = new A(5).k + 1;", more="class A { public int k; public A(int v) { k = v; } public A(int[] s) { k = s.Length; } }"),
    case("overload-method-mutates", 5, "int k; void Add(int v) { k += v; } void Add(Vector3 v) { k += 3; }", "k = 1; Add(4); n = k;"),
    case("namespaces", 2, "", "n = Other.Config.K;", more="class Config { public const int K = 5; }", others={"O.cs": "namespace Other { public class Config { public const int K = 2; } }"}),
    case("using-ns", 2, "", "n = Other.Config.K;", others={"Config.cs": "namespace Third { public class Config { public const int K = 5; } }", "O.cs": "namespace Other { public class Config { public const int K = 2; } }"}),
    case("helper-other-args", 5, "int k; void Set(int v) { k = v; } void Awake() { Set(4); } void Ensure() { if (k == 0) Set(1); }", "Ensure(); n = k + 1;"),
    case("foreign-pre-inc", 3, "public int k;", "n = k;", "k: 2", others={"M.cs": "class M : MonoBehaviour { public Nose nose; void Awake() { ++nose.k; } }"}),
    case("foreign-in-switch", 5, "public int k;", "n = k;", "k: 2", others={"M.cs": "class M : MonoBehaviour { public Nose nose; public int mode; void Awake() { switch (mode) { case 0: nose.k = 5; break; } } }"}),
    case("foreign-in-try", 5, "public int k;", "n = k;", "k: 2", others={"M.cs": "class M : MonoBehaviour { public Nose nose; void Awake() { try { nose.k = 5; } catch {} } }"}),
    case("foreign-in-lambda", 5, "public int k;", "n = k;", "k: 2", others={"M.cs": "class M : MonoBehaviour { public List<Nose> noses; void Awake() { noses.ForEach(x => x.k = 5); } }"}),
    case("tuple-assign", 3, "", "int m; (n, m) = (3, 4);"),
    case("tuple-assign-awake", 3, "int a = 1, b; void Awake() { (a, b) = (3, 4); }", "n = a;"),
    case("uint-default", 3, "uint k;", "n = k == 0 ? 3 : 1;"),
]
KNOWN = [
    case("switch", 5, "public int mode;", "switch (mode) { case 0: n = 2; break; case 1: case 2: n = 5; break; default: n = 9; break; }", "mode: 1"),
    case("switch-expression", 5, "public int mode;", "n = mode switch { 0 => 2, _ => 5 };", "mode: 1"),
    case("base-property", 5, "", "n = new B().Size;", more="class A { public virtual int Size => 2; } class B : A { public override int Size => base.Size + 3; }"),
    case("lazy-array", 5, "float[] buffer;", "if (buffer == null) buffer = new float[5]; n = buffer.Length;"),
    case("region-in-collection", 3, "", "int[] all = [1,\n#region a\n2,\n#endregion\n3]; n = all.Length;"),
]
# fmt: on


@pytest.mark.parametrize(("right", "members", "body", "lines", "more"), TRAPS)
def test_a_size_is_right_or_not_given(right, members, body, lines, more):
    assert shape(members, body, lines, **more) in ((right,), None)


@pytest.mark.parametrize(("right", "members", "body", "lines", "more"), KNOWN)
def test_an_ordinary_idiom_is_worked_out(right, members, body, lines, more):
    assert shape(members, body, lines, **more) == (right,)
