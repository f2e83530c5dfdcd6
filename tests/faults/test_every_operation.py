"""Every operation in the table, on every front but the owner's, gives nothing to a caller without a grant.

The caller knows every name and id. An operation that is added to the table is tried too.
"""

import asyncio
import contextlib
import json
import re
import time

import psutil
import pytest

from kithnet.hub import wiring
from kithnet.operations.table import Front, Table
from kithnet.paths import Home
from tests.link.mocks import MockDevice
from tests.mesh.hosting import Hosted
from tests.support import jobs
from tests.support.mail import bodies
from tests.support.waiting import PATIENCE, eventually
from tests.web.visitors import Visitor

SECRET = "canary"  # In all that is private, and in nothing that the caller says.
# These answer anyone, about what that caller may see or its own state. All others must refuse.
ANSWERED = {
    Front.LINK: {"offer", "offer_servers", "check_server", "peers", "receipt"},
    Front.SESSION: {"list_projects", "list_peers", "set_summary", "check_messages", "find_tools"},
    Front.AGENT: set(),
}
FOLLOWED = "follow_sessions"  # It never ends, and its progress says only that `peers` has changed.


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """From a hub's own wiring."""
    table, home = Table(), Home(str(tmp_path_factory.mktemp("home")))
    home.create()

    async def assemble():
        async with contextlib.AsyncExitStack() as parts:
            await wiring._assemble(home, asyncio.Event(), parts)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wiring, "Table", lambda: table)
        asyncio.run(assemble())
    return table


class Scene:
    """A project with a file, a session, a task and a job, which `lobby` on the same machine may not use."""

    def __init__(self, desk):
        self.desk = desk
        self.vault = desk.project("vault", {"plan.py": f"def {SECRET}(): ...\n", "CLAUDE.md": SECRET, SECRET: ""})
        (self.vault / "plan.py").write_text(f"def {SECRET}_changed(): ...\n")
        self.lobby = desk.project("lobby")
        desk.share("vault", "local", "ask,read,task,message,run")
        desk.share("vault", "lobby@local", "none")
        self.server = Hosted(desk, "tools", [{"name": "whoami", "description": SECRET, "inputSchema": {}}]).add()
        self.insider = desk.session(self.vault)
        self.insider.call("set_summary", summary=SECRET)
        self.insider.call("submit_task", project="vault", title="plan", description=SECRET)
        job = jobs.finish(self.insider, SECRET, project="vault")["job_id"]
        (task,) = (path.name for path in self.vault.rglob("*plan*.md"))
        eventually(lambda: any(job[:12] in body for body in bodies(self.insider)))
        self.known = {
            **dict.fromkeys(["question", "prompt", "message", "body", "title", "description", "summary"], "words"),
            "project": "vault",
            "to": "vault",
            "path": "plan.py",
            "pattern": "a",
            "task": task,
            "status": "DONE",
            "job_id": job,
            "id": job.partition("@")[0],
            "ref": "a" * 12,
            "read": ["a" * 12],
            "depth": 0,
            "kind": "message",
            "sender": "lobby",
            "expires_at": time.time() + 3600,
            "server": "tools",
            "tool": "whoami",
            "name": "tools_whoami",
        }
        self._before = self._state()

    def arguments(self, operation):
        fields = operation.request.model_fields
        wanted = [name for name, field in fields.items() if field.is_required() or name in ("project", "to")]
        arguments = {name: self.known[name] for name in wanted}
        operation.parse(arguments)  # Else it would be refused for the wrong reason.
        return arguments

    def walk(self, table, front, call):
        """`call` gives the whole reply, and whether it is a refusal."""
        offered, answered = {operation.name: operation for operation in table.on(front)}, set()
        for name in {operation.name for each in Front for operation in table.on(each)}:
            if (name, front) != (FOLLOWED, Front.LINK):
                reply, refused = call(name, self.arguments(offered[name]) if name in offered else {})
                assert SECRET not in reply, name
                assert str(self.vault) not in reply, name
                assert name in offered or re.search("There is no (operation|tool)", reply), (name, reply)
                if not refused:
                    assert "vault" not in reply, (name, reply)
                    answered.add(name)
        assert answered == ANSWERED[front]
        assert bodies(self.insider) == []
        assert self._state() == self._before

    def _state(self):
        files = {path: path.read_bytes() for path in self.vault.rglob("*.md")}
        return files, len(self.desk.call("jobs")["jobs"]), self.server.noted("call")


@pytest.fixture(scope="module")
def scene(module_machine):
    return Scene(module_machine("desk").start())


def through(session):
    def call(name, arguments):
        reply = session.begin_call(name, **arguments).result(PATIENCE)
        return json.dumps(reply), "error" in reply or reply["result"].get("isError")

    return call


def test_a_paired_device_without_a_grant(table, scene, tmp_path):
    mock = MockDevice(tmp_path)
    mock.pair_with(scene.desk)
    with mock.linked(scene.desk) as link:

        def call(name, arguments):
            reply = link.call(name, **arguments)
            return json.dumps(reply), "error" in reply

        scene.walk(table, Front.LINK, call)
        assert link.call("check_server", server="tools")["result"] == link.call("check_server", server="no")["result"]


def test_a_session_that_was_shut_out(table, scene):
    scene.server.remove()  # A machine's own sessions may use all of its servers.
    scene.walk(table, Front.SESSION, through(scene.desk.session(scene.lobby)))
    scene.server.add()


def test_an_agent_that_answers_for_another_project(table, scene, tmp_path):
    desk, held = scene.desk, tmp_path / "run"
    running = desk.session(scene.lobby).begin_call("ask_cross_project", project="lobby", question=f"hold {held}")
    eventually(held.exists)
    run_pass = psutil.Process(json.loads(held.read_text())[0]).environ()["KITHNET_PASS"]
    agent = desk.client(arguments=["--run"], env={"KITHNET_PASS": run_pass}).shake_hands()
    scene.walk(table, Front.AGENT, through(agent))
    held.unlink()
    running.result(PATIENCE)


def test_a_web_connector_without_a_grant(table, scene):
    scene.desk.call("web_on", port=0)
    token = scene.desk.call("web_token", name="guest")["token"]
    with contextlib.closing(Visitor(scene.desk, token)) as guest:
        scene.walk(table, Front.SESSION, through(guest))
