"""Two devices in use, at some multiple of the usual size, and the steps that put them in the state a feature needs."""

import asyncio
import contextlib
import json
import re
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import echo_server, inputs
from benchmarks.clients import Caller, Mcp, Web
from benchmarks.grid import CLI, MCP, PANEL, REMOTE, WEB, Scene, Values
from benchmarks.hubs import UNLIMITED_WAKES, instant_claude, machines
from tests.support.machines import Machine
from tests.support.repos import write

USUAL = {
    "files": 500,
    "file_kb": 20,
    "changed": 5,
    "rules": 3,
    "projects": 10,
    "sessions": 10,
    "tasks": 20,
    "unread": 10,
    "text_kb": 2,
    "answer_kb": 10,
    "jobs": 10,
    "entries": 2000,
    "tools": 30,
}
SERVERS = ("billing", "staging", "warehouse")
SERVICE_FILES = 20
CONNECTOR = "bench"
EVERYTHING = "ask,read,task,message,wake,run"
ADDRESSES = {
    MCP: "service-0/here",
    REMOTE: "mobile/there@laptop",
    WEB: f"_/web.{CONNECTOR}",
    CLI: "_/owner",
    PANEL: "_/owner",
}
CLAUDE_WORK = """case $prompt in
  *Review*) sed -i '$a # Reviewed.' src/*.py ;;
  *Ponder*) : > "$HOME/pondering"; exec sleep 300 ;;
esac"""


@dataclass
class Workplace(Scene):
    """`machine` has the project `app`, and small ones named `service-N`. `colleague` is a session that never reads."""

    colleague: Mcp
    finished: dict[str, str] = field(default_factory=dict)

    async def fill_inbox(self, interface: str) -> Values:
        while "No unread messages" not in await self._check_messages(interface):
            pass
        batch = secrets.token_hex(2)
        notes = (f"Note {batch}-{number}. {inputs.prose(240)}" for number in range(self.values["unread"]))
        sends = (self.colleague.call("send_message", to=ADDRESSES[interface], message=note) for note in notes)
        await asyncio.gather(*sends)
        return {"batch": batch}

    async def drop_new_tasks(self, interface: str) -> Values:
        for path in self.machine.folder.glob("app/.agent/tasks/*paginate*"):
            path.unlink()
        return {}

    async def reopen_task(self, interface: str) -> Values:
        await self.colleague.call("update_task", project="app", task=self.values["task"], status="OPEN")
        return await self.drop_new_tasks(interface)

    async def finish_job(self, interface: str) -> Values:
        """Only once, as looking at a job changes nothing."""
        if interface not in self.finished:
            caller = self._starter(interface)
            started = await caller.call("run_claude_code", project="app", prompt="Review the finished modules")
            self.finished[interface] = json.loads(await caller.outcome(started))["job_id"]
        return {"job": self.finished[interface]}

    async def hold_job(self, interface: str) -> Values:
        (sign := self.machine.folder / "pondering").unlink(missing_ok=True)
        started = await self._starter(interface).call("run_claude_code", project="app", prompt="Ponder the design")
        async with asyncio.timeout(60):
            while not sign.exists():
                await asyncio.sleep(0.01)
        return {"job": json.loads(started)["job_id"]}

    def _starter(self, interface: str) -> Caller:
        """The owner, at the CLI or the panel, can follow anyone's job."""
        return self.callers.get(interface, self.colleague)

    async def _check_messages(self, interface: str) -> str:
        if interface in self.callers:
            return await self.callers[interface].call("check_messages")
        return "" if self.machine.call("check_messages")["messages"] else "No unread messages"


@contextlib.asynccontextmanager
async def workplace(scale: int) -> AsyncIterator[Workplace]:
    sizes = {name: usual * scale for name, usual in USUAL.items()}
    texts = {"text": inputs.prose(sizes["text_kb"] * 1000), "answer_bytes": sizes["answer_kb"] * 1000}
    with machines("desk", "laptop", **UNLIMITED_WAKES) as (desk, laptop):
        instant_claude(desk, f"{inputs.prose(texts['answer_bytes'])}\nThat is all.", CLAUDE_WORK)
        async with contextlib.AsyncExitStack() as opened:

            async def session(machine: Machine, folder: Path, name: str = "") -> Mcp:
                shim = await Mcp.shim(machine, folder, {"KITHNET_SESSION_NAME": name})
                return await opened.enter_async_context(contextlib.aclosing(shim))

            web = await opened.enter_async_context(contextlib.aclosing(Web.connector(desk, CONNECTOR)))
            app, *services = _projects(desk, sizes)
            _host_servers(desk, sizes["tools"])
            here, colleague = await session(desk, services[0], "here"), await session(desk, app, "colleague")
            for number in range(sizes["sessions"] - 2):
                await session(desk, services[1 + number // 2])
            there = await session(laptop, laptop.project("mobile"), "there")
            task = await _file_tasks(colleague, sizes["tasks"])
            await _run_jobs(colleague, sizes["jobs"])
            inputs.fill_log(desk, sizes["entries"], [folder.name for folder in services])
            yield Workplace(desk, {MCP: here, REMOTE: there, WEB: web}, {**sizes, **texts, "task": task}, colleague)


def _projects(desk: Machine, sizes: Values) -> list[Path]:
    readme = {"README.md": f"Owned by payments-team.\n\n{inputs.prose(1500)}\n"}
    modules = {f"src/module_{number}.py": inputs.code(6000) for number in range(sizes["changed"])}
    rules = {f".cursor/rules/rule_{number}.mdc": inputs.prose(1000) for number in range(sizes["rules"])}
    extra = readme | modules | rules | {"events.py": inputs.code(sizes["file_kb"] * 1000)}
    folders = [inputs.project(desk, "app", sizes["files"], extra)]
    write(folders[0], {path: text.replace("_loop", "_runner") for path, text in modules.items()})
    folders += [inputs.project(desk, f"service-{n}", SERVICE_FILES, readme) for n in range(sizes["projects"] - 1)]
    for folder in folders:
        desk.share(folder.name, CONNECTOR, EVERYTHING)
    for name in ("app", "service-0"):
        for caller in ("local", "mine"):
            desk.share(name, caller, EVERYTHING)
    return folders


def _host_servers(desk: Machine, tools: int) -> None:
    for name in SERVERS:
        desk.call("add_server", name=name, command=[*echo_server.COMMAND, str(tools // len(SERVERS))])
        for caller in ("mine", CONNECTOR):
            desk.call("share_server", server=name, caller=caller)


async def _file_tasks(session: Mcp, count: int) -> str:
    """All but every tenth are done. Returns the name of the last, which is open."""
    for number in range(1, count + 1):
        title = f"Rename field {number}" if number < count else "Rename total_cents"
        filed = await session.call("submit_task", project="app", title=title, description=inputs.prose(1000))
        name = re.search(r"task_\S+", filed)[0]
        if number % 10:
            await session.call("update_task", project="app", task=name, status="DONE", note="Merged.")
    return name


async def _run_jobs(session: Mcp, count: int) -> None:
    for number in range(count):
        await session.outcome(await session.call("run_claude_code", project="service-0", prompt=f"Chore {number}"))
