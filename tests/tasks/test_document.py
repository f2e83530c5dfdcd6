import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kithnet.tasks.document import Status, compose, read_header, updated

NOW = datetime(2027, 1, 2, tzinfo=UTC)
tricky = st.lists(
    st.sampled_from(
        ["Status: DONE", "- Priority: urgent", "\n", "\r", "\r\n", "# ", "## ", "## Notes", "---", "\u2028", "é", " "]
    )
    | st.text(max_size=5)
).map("".join)


@given(tricky, tricky, tricky, st.sampled_from(list(Status)))
def test_no_words_of_a_caller_can_forge_the_header(title, description, note, status):
    text = compose(title=title, description=description, priority="low", requester="web@laptop", now=NOW)
    assert read_header(text)[1:] == (Status.OPEN, "low", "")
    assert "\n## Notes\n" not in text
    after = updated(text, status=status, note=note, author="api@local", now=NOW)
    assert read_header(after)[1:] == (status, "low", "")
    assert after.startswith(text.replace("- Status: OPEN", f"- Status: {status}", 1))


@given(tricky, st.sampled_from(list(Status)), st.sampled_from(["", "\ufeff"]))
def test_an_update_of_any_file_takes_and_keeps_its_other_lines(text, status, bom):
    after = updated(bom + text, status=status, note="", author="api@local", now=NOW)
    assert read_header(after).status == status
    assert after.startswith(bom)
    remaining = iter(re.split("[\r\n]", after.removeprefix(bom)))
    for line in filter(None, re.split("[\r\n]", text)):
        assert "status" in line.lower() or line in remaining


@pytest.mark.parametrize(
    "text",
    [
        "# Café\n\n- Status: IN_PROGRESS\n",
        "\ufeff# Café\r\n\r\nstatus: in progress  \r\n",
        "# Café\r\rStatus: in progress\r",
        "# Café\n**Status:** In-Progress",
        "# Café\n* **STATUS**: `in_progress`\n",
        pytest.param(f"# Café\n\n{'A long paragraph. ' * 50}\n\nStatus: in progress\n", id="after a long line"),
        pytest.param("# Café\n" + "A line.\n" * 50 + "Status: in progress\n", id="after many lines"),
        pytest.param(f"# Café\nPriority:{' ' * 9000}\rlow\nStatus: in progress\n", id="after many spaces"),
        '---\ntitle: Café\nstatus: "in progress"\n---\n',
    ],
)
def test_a_header_reads_the_same_however_it_was_typed(text):
    assert read_header(text)[:2] == ("Café", Status.IN_PROGRESS)
    after = updated(text, status=Status.DONE, note="One\nTwo", author="a", now=NOW)
    assert read_header(after)[:2] == ("Café", Status.DONE)
    assert after.count("\r\n") == (after.count("\n") if "\r\n" in text else 0)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Status: blocked - waiting for the key\n", "Status: DONE - waiting for the key\n"),
        ("Status: ask the vendor\n", "Status: DONE, was: ask the vendor\n"),
        ("It logs:\n    status: 502\n", "Status: DONE\n\nIt logs:\n    status: 502\n"),
    ],
)
def test_an_update_keeps_what_was_written_beside_a_status(before, after):
    assert updated(before, status=Status.DONE, note="", author="a", now=NOW).startswith(after)
