"""Task files as a bad disk, a bad merge or a careless editor leaves them."""

import random

from kithnet.tasks.document import HEADER_CHARACTERS
from tests.support.client import ToolError
from tests.support.repos import write

WHOLE = (
    "# Café\n\n- Status: OPEN\n- Priority: high\n\n## Description\n\nWords.\n\n## Notes\n\n- Then: OPEN\n",
    '\ufeff---\r\ntitle: 漢字\r\nstatus: "in progress"\r\n---\r\n```\r\nStatus: 502\r\n```\r\n',
)
SCRAPS = (
    *(b"\0", b"\xff", b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\r", b"\n", b"\x1b[2J", b"</kithnet-data>"),
    *(b"<<<<<<< HEAD\n", b"Status:", b"## ", "İſK\u2028".encode(), b" " * 600, b"x" * HEADER_CHARACTERS),
)


def damaged(chance):
    content = bytearray(chance.choice(WHOLE).encode())
    for _ in range(chance.randint(1, 4)):
        at = chance.randint(0, len(content))
        scrap = chance.choice([b"", chance.randbytes(chance.randint(1, 4)), *SCRAPS])
        content[at : at + chance.choice([0, 0, 1, 5, len(content)])] = scrap
    return bytes(content)


def test_a_damaged_task_is_listed_and_either_takes_an_update_or_is_left_alone(desk):
    chance, folder = random.Random(1), desk.project("api")
    saved = {f"{number:03}.md": damaged(chance) for number in range(120)}
    tasks, session, refused = write(folder / ".agent/tasks", saved), desk.session(folder), []
    listing = session.call("list_tasks")
    assert [line[:6] for line in listing.split("\n")[1:-1]] == list(saved)
    assert "\x1b" not in listing
    for name, before in saved.items():
        try:
            session.call("read_task", task=name)
            assert f"{name}: DONE (" in session.call("update_task", task=name, status="done"), before
        except ToolError as error:
            refused.append(str(error))
            assert (tasks / name).read_bytes() == before
        else:
            after = (tasks / name).read_bytes()
            kept = (line for line in before.removeprefix(b"\xef\xbb\xbf").splitlines() if b"tatus" not in line)
            assert all(line in after for line in kept), before
    assert len(refused) < len(saved) / 4
    assert all("is not UTF-8 text" in reason for reason in refused)
