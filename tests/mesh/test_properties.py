"""Names, the cutting of replies, tool definitions and ranking, on generated input."""

import contextlib
import json
import re

import mcp_types
from hypothesis import example, given
from hypothesis import strategies as st

from kithnet.mesh.lines import END_BYTES, Lines, Oversized
from kithnet.mesh.naming import SERVER_NAME, Key, server_name, tool_names
from kithnet.mesh.ranking import Document, rank
from kithnet.mesh.replies import Reply
from kithnet.mesh.tools import definitions, read_tools

ALIKE = st.text("ab_.", min_size=1, max_size=4)
SERVERS = st.sampled_from(["a", "a_b", "read", "s" * 32])
KEYS = st.builds(Key, SERVERS, st.sampled_from(["", "b", "desk.lan", "d" * 64]), ALIKE | st.text(max_size=80))
WORDS = st.sampled_from(["id", "result", "jsonrpc", "type", "properties", "required", "title", "readOnlyHint", "}"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=3)


@given(st.lists(KEYS, unique=True, max_size=12))
@example([Key("a", "", "b_c"), Key("a_b", "", "c"), Key("a", "b", "c"), Key("read", "", "file")])
def test_names_are_valid_unique_and_independent_of_order(keys):
    names = tool_names(keys, {"read_file"})
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,45}", name) for name in names.values())
    assert len(set(names.values()) - {"read_file"}) == len(keys)
    assert tool_names(reversed(keys), {"read_file"}) == names


@given(st.lists(KEYS, unique=True, min_size=2, max_size=8))
def test_a_newcomer_takes_no_name_and_changes_only_one_that_it_spells_alike(keys):
    newcomer, *others = keys
    before, after = tool_names(others, ()), tool_names(keys, ())
    assert after[newcomer] not in before.values()
    assert all(after[key] == before[key] for key in others if str(key) != str(newcomer))


def test_a_tool_cannot_take_the_marked_name_of_another():
    dotted = Key("a", "", "b.c")
    marked = tool_names([dotted], ())[dotted]
    assert marked not in tool_names([dotted, Key("a", "", marked.removeprefix("a_"))], ()).values()


@given(st.text())
def test_any_name_from_a_client_becomes_a_valid_one(wanted):
    assert re.fullmatch(SERVER_NAME, server_name(wanted))


@given(OBJECTS, st.permutations(["jsonrpc", "id", "result"]), st.sampled_from([None, 1]))
def test_a_reply_is_cut_out_whole_in_any_order_and_spacing(result, order, indent):
    members = {"jsonrpc": "2.0", "id": 7, "result": result}
    number, reply = Reply.cut_from(json.dumps({key: members[key] for key in order}, indent=indent).encode())
    assert (number, json.loads(reply.data)) == (7, {"result": result})
    assert b"\n" not in reply.data


@given(
    st.lists(st.sampled_from(["{", "}", "{}", ",", '"id":1', '"result":', '"method":', '"', "\\", "\n"]), max_size=8)
)
@example(["{}", ",", '"method":', "{}"])
@example(["{}", ",", '"id":1'])
def test_what_is_cut_out_is_one_result_and_nothing_else(pieces):
    message = f'{{"result":{"".join(pieces)}}}'
    expected = None
    with contextlib.suppress(ValueError):
        expected = json.loads(message)["result"]
    cut = Reply.cut_from(message.encode())
    assert cut is None or json.loads(cut[1].data) == {"result": expected}


@given(st.dictionaries(st.sampled_from(["description", "inputSchema", "annotations", "_meta", "title"]), VALUES))
def test_any_definition_becomes_one_that_clients_take_and_stays_so(fields):
    tools = read_tools([{"name": "t", **fields}])
    listed = json.loads(mcp_types.Tool.model_validate(tools["t"].listed_as("s_t")).model_dump_json(by_alias=True))
    assert listed["inputSchema"]["type"] == "object"
    assert read_tools(definitions(tools))["t"].digest == tools["t"].digest


def test_words_meet_across_spellings():
    documents = [
        Document("browser_takeScreenshot", "Capture the page"),
        Document("postgres_query", "Run read-only SQL against the database"),
        Document("fs_read-file", "Reads a file; for a database use a query"),
        Document("wiki_x", "ページを検索します"),
    ]
    expected = {"screenshots": 0, "shot": 0, "SQL queries": 1, "PostgreSQL": 1, "reading files": 2, "検索": 3}
    assert {query: rank(query, documents)[0] for query in expected} == expected
    assert rank("the of", documents) == rank("", []) == []


@given(st.lists(st.integers(0, 1500), max_size=5), st.integers(1, 900))
def test_lines_are_whole_or_told_by_their_ends_however_the_output_is_cut(lengths, chunk):
    given_lines = [(b"0123456789" * 150)[:length] for length in lengths]
    output, lines = b"".join(line + b"\n" for line in given_lines), Lines(1000)
    found = [line for start in range(0, len(output), chunk) for line in lines.feed(output[start : start + chunk])]
    assert found == [
        line if len(line) <= 1000 else Oversized(line[:END_BYTES] + line[-END_BYTES:]) for line in given_lines
    ]
