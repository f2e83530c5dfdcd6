"""Whatever a file looks like, an edit changes our entry and nothing else."""

import itertools
import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kithnet.clients.document import Document, Format
from kithnet.clients.json_syntax import JsonSyntax
from kithnet.clients.syntax import Malformed
from kithnet.clients.toml_syntax import TomlSyntax
from tests.clients.damage import damaged

seeded = settings(max_examples=250)
JSONC = Format(JsonSyntax(comments=True, trailing_commas=True), "servers")
TOML = Format(TomlSyntax(), "servers")

PIECES = ["//", "/*", "*/", *",}]{[\"'\\#=. é😀\u2028\n"]
words = st.lists(st.sampled_from([*PIECES, "a", "servers", "kithnet"]), max_size=3).map("".join)
names = words.filter(lambda name: name != "kithnet")
values = st.recursive(
    words | st.booleans() | st.integers(-9, 9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
fields = st.fixed_dictionaries({"command": words, "args": st.lists(words, max_size=2)})
entries = st.fixed_dictionaries({}, optional={"command": words, "args": values, "env": values})


def shuffled(draw, table):
    return dict(draw(st.permutations(list(table.items()))))


@st.composite
def contents(draw):
    top = draw(st.dictionaries(words.filter(lambda key: key != "servers"), values, max_size=2))
    if draw(st.integers(0, 4)):
        ours = {"kithnet": draw(entries)} if draw(st.booleans()) else {}
        top["servers"] = shuffled(draw, draw(st.dictionaries(names, values, max_size=2)) | ours)
    return shuffled(draw, top)


def quoted(value):
    return json.dumps(value, ensure_ascii=False)


def as_jsonc(value, random, newline):
    def gap():
        comments = [f'// <{random.randrange(10**6)}> "}}, /*{newline}', f"/* ,{newline}// */"]
        return "".join(random.choices(["", " ", newline, newline + "\t", *comments], k=random.randrange(3)))

    def spell(value):
        if isinstance(value, dict):
            items, ends = [f"{quoted(key)}{gap()}:{gap()}{spell(value[key])}" for key in value], "{}"
        elif isinstance(value, list):
            items, ends = [spell(each) for each in value], "[]"
        else:
            return quoted(value)
        last = random.choice(["", ","]) if items else ""
        return ends[0] + ",".join(gap() + item + gap() for item in items) + last + gap() + ends[1]

    return gap() + spell(value) + gap()


def as_toml(value, random, newline):
    def key(parts):
        bare = random.random() < 0.7
        return random.choice([".", " . "]).join(
            part if bare and re.fullmatch("[a-z]+", part) else quoted(part) for part in parts
        )

    def spell(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key([name])} = {spell(value[name])}" for name in value) + "}"
        if isinstance(value, list):
            return "[" + random.choice([", ", f", # ]'{newline}"]).join(map(spell, value)) + "]"
        if isinstance(value, str) and "'" not in value and random.random() < 0.3:
            return f"'''{newline}{value.replace(chr(10), newline)}'''"
        return f'""{quoted(value)}""' if isinstance(value, str) and random.random() < 0.3 else quoted(value)

    def pairs(parts, value):
        if isinstance(value, dict) and value and random.random() < 0.5:
            return [line for name in value for line in pairs([*parts, name], value[name])]
        return [f"{key(parts)} = {spell(value)}" + random.choice(["", ' # "[x'])]

    def table(parts, value):
        below = [name for name in value if isinstance(value[name], dict) and random.random() < 0.6]
        lines = [*random.choice([[], [""], ["# note"]]), f"[{key(parts)}]"] if parts else []
        lines += [line for name in value if name not in below for line in pairs([name], value[name])]
        return lines + [line for name in below for line in table([*parts, name], value[name])]

    return newline.join(table([], value)) + random.choice(["", newline])


def from_jsonc(text):
    """A reader that shares nothing with the editor."""
    tokens = re.findall(r'"(?:\\.|[^"\\])*"|//[^\r\n]*|/\*.*?\*/|\S', text, re.DOTALL)
    kept = [token for token in tokens if not token.startswith("/")]
    following = itertools.pairwise([*kept, ""])
    return json.loads("".join(token for token, after in following if token != "," or after not in ("]", "}")) or "{}")


def check_edits(form, read, text, value, wanted):
    assert read(text) == value
    servers = value.get("servers", {})
    added = Document(text.encode(), form).with_fields(wanted)
    ours = {"kithnet": servers.get("kithnet", {}) | wanted}
    assert read(added.decode()) == value | {"servers": servers | ours}
    assert Document(added, form).with_fields(wanted) == added

    removed = Document(added, form).without_entry(drop_empty_section="servers" not in value).decode()
    others = {name: servers[name] for name in servers if name != "kithnet"}
    assert {"servers": {}} | read(removed) == value | {"servers": others}
    if "kithnet" not in servers:
        remaining = iter(added)
        assert all(byte in remaining for byte in text.encode())
    return removed


@seeded
@given(contents(), fields, st.randoms(use_true_random=True), st.sampled_from(["\n", "\r\n"]))
def test_json_edits(value, wanted, random, newline):
    text = as_jsonc(value, random, newline)
    removed = check_edits(JSONC, from_jsonc, text, value, wanted)
    if "kithnet" not in value.get("servers", {}):
        # An object that holds only white space comes back as `{}`.
        assert re.sub(r"\{\s+\}", "{}", removed) == re.sub(r"\{\s+\}", "{}", text)


@seeded
@given(contents(), fields, st.randoms(use_true_random=True), st.sampled_from(["\n", "\r\n"]))
def test_toml_edits(value, wanted, random, newline):
    text = as_toml(value, random, newline)
    removed = check_edits(TOML, tomllib.loads, text, value, wanted)
    if "kithnet" not in value.get("servers", {}):
        assert removed == text


@pytest.mark.parametrize(
    ("form", "spell", "read"), [(JSONC, as_jsonc, from_jsonc), (TOML, as_toml, tomllib.loads)], ids=["json", "toml"]
)
@seeded
@given(contents(), fields, st.randoms(use_true_random=True), st.data())
def test_a_damaged_file_is_refused_or_else_edited_as_any_other(form, spell, read, value, wanted, random, data):
    content = data.draw(damaged(spell(value, random, "\n").encode()))
    try:
        Document(content, form).with_fields(wanted)
    except Malformed:
        return
    text = content.decode("utf-8-sig")
    check_edits(form, read, text, read(text), wanted)
