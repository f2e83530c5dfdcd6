import pytest

from tests.outline.listing import outline

UNCLOSED_PARAMETERS = '''\
def broken(x,

class B:
    def m(self):
        x = = 1

def z():
    """
    def quoted():
    """
'''


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.py", UNCLOSED_PARAMETERS, [(1, 0, "broken"), (3, 0, "B"), (4, 1, "m"), (7, 0, "z")]),
        (
            "a.py",
            "def a():\n<<<<<<< HEAD\n    x\n=======\n>>>>>>> y\ndef b(): pass",
            [(1, 0, "a"), (6, 0, "b")],
        ),
        ("a.go", "package p\nfunc a() {\n x := f(\n\nfunc b() {}", [(2, 0, "a"), (5, 0, "b")]),
        ("a.rs", "fn a() {\n let x = f(\n/*\nfn no() {}\n*/\npub fn b() {}", [(1, 0, "a"), (6, 0, "b")]),
        ("a.rb", "class A\n  def a\n    if x\n  end\n  def b; end", [(1, 0, "A"), (2, 1, "a"), (5, 1, "b")]),
        ("a.ts", "function a() { if (x { } }\nclass B {}", [(1, 0, "a"), (2, 0, "B")]),
        (
            "a.java",
            "class A {\n  void a() { int = ; }\n  void b() {}\n}",
            [(1, 0, "A"), (2, 1, "a"), (3, 1, "b")],
        ),
        ("a.c", "int a(void) { return 1 +; }\nint b(void) {}", [(1, 0, "a"), (2, 0, "b")]),
    ],
)
def test_definitions_around_an_error_are_kept(name, source, expected):
    found = outline(name, source.encode())
    assert found.has_errors
    assert [(symbol.line, symbol.depth, symbol.name) for symbol in found.symbols] == expected


def test_broken_definition_stops_before_the_next():
    broken, following, *_ = outline("a.py", UNCLOSED_PARAMETERS.encode()).symbols
    assert broken.signature == "(x,"
    assert broken.end_line < following.line
