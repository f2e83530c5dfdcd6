"""Each `samples/NAME.txt` is a source file called NAME, and `samples/NAME.outline` is what it must give."""

import codecs
from pathlib import Path

import pytest

from kithnet.code.outline.languages import LANGUAGES, language_of
from kithnet.errors import Invalid
from tests.outline.listing import listing, outline

SAMPLES = Path(__file__).parent / "samples"
NAMES = sorted(path.stem for path in SAMPLES.glob("*.txt"))


def sample(name):
    source = (SAMPLES / f"{name}.txt").read_text("utf-8").encode()
    return source, (SAMPLES / f"{name}.outline").read_text("utf-8").splitlines()


def test_every_language_has_a_sample():
    assert {language_of(name).name for name in NAMES} == {language.name for language in LANGUAGES}


@pytest.mark.parametrize("name", NAMES)
def test_sample_gives_its_outline(name):
    source, expected = sample(name)
    found = outline(name, source)
    assert listing(found) == expected
    assert not found.has_errors


@pytest.mark.parametrize("name", NAMES)
def test_bom_crlf_capitals_and_no_last_newline_change_nothing(name):
    source, expected = sample(name)
    found = outline(name.upper(), codecs.BOM_UTF8 + source.rstrip().replace(b"\n", b"\r\n"))
    assert listing(found) == expected
    assert not found.has_errors


@pytest.mark.parametrize("name", NAMES)
def test_empty_file_has_no_symbols(name):
    assert outline(name, b"").symbols == []


def test_invalid_utf8_is_replaced():
    found = outline("a.py", b"# caf\xe9 \xff\ndef order(drink='caf\xe9'): pass\n")
    assert listing(found) == ["2-2: function order(drink='caf\ufffd')"]
    assert not found.has_errors


def test_long_signature_is_cut_and_controls_are_spelled_out():
    [symbol] = outline("a.py", b"def f(a='\x1b[2J',\n" + b"    more,\n" * 1000 + b"): pass").symbols
    assert symbol.signature.startswith("(a='\\x1b[2J', more, more")
    assert symbol.signature.endswith("…")
    assert len(symbol.signature) == 200


@pytest.mark.parametrize("name", ["notes.txt", "Makefile", "py", "a.py/data"])
def test_unsupported_file_is_told_the_alternatives(name):
    with pytest.raises(Invalid, match=r"(?s)Python, JavaScript.*Markdown.*read_file"):
        outline(name, b"def f(): pass")


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (
            "flow.js",
            "class A { m(x: number): void {} }",
            ["1-1: class A", "1-1:   method m(x: number): void"],
        ),
        ("plain.h", "int swap(int delete) { return delete; }", ["1-1: function swap(int delete)"]),
        ("export.h", "Lib_FUNC(char *) name(void);", ["1-1: function name(void)"]),
        ("export.cpp", "LIB_API Till::Till(int a) {}", ["1-1: constructor Till::Till(int a)"]),
        ("libc.h", "int len (char *s)\n  __THROW __nonnull ((1));", ["1-2: function len(char *s)"]),
        ("cast.cpp", "Till::operator int() const {}", ["1-1: function operator int() const"]),
        ("a.kt", "@Target(A.B)\n@Retention(C.D)\nannotation class Needed", ["3-3: class Needed"]),
        ("a.swift", "func f() {\nswitch x {\n#if os(iOS)\ncase 1: g()\n#endif\n}\n}", ["1-7: function f()"]),
    ],
)
def test_valid_code_that_misleads_a_grammar(name, source, expected):
    found = outline(name, source.encode())
    assert listing(found) == expected
    assert not found.has_errors
