"""Questions: answered on the project's machine, by an agent that can only read that project."""

import asyncio
from dataclasses import replace

from kithnet.claude.instructions import project_instructions
from kithnet.claude.runner import Attempt, Run, Runner
from kithnet.commands import module_command
from kithnet.core import Core
from kithnet.errors import KithnetError
from kithnet.grants import Caller, Permission
from kithnet.local import PASS_VARIABLE
from kithnet.operations.handles import Handles
from kithnet.operations.passes import Passes
from kithnet.operations.table import Call, Front, ProjectRequest, ProjectResult, Prose, Result, Visit, operation
from kithnet.projects import Workspace
from kithnet.visible.tree import Tree

# No built-in tool at all. The agent has only ours, so the one visibility rule covers it, and it has
# nothing with which to ask, message or run anything.
READ_ONLY = (
    *("--tools", "", "--allowedTools", "mcp__kithnet", "--disallowedTools", "Read"),
    *("--permission-mode", "dontAsk", "--no-session-persistence"),
)
ROLE = """\
You answer one question about the project "{name}", for a developer or coding agent that works elsewhere \
and cannot see it. Look up the facts with the kithnet tools, which read this project and nothing else; \
paths are relative to its root. A subfolder may have a CLAUDE.md or AGENTS.md of its own.

Answer directly and completely in your last message: only that is passed on, and nobody can reply to it. \
Give exact names, signatures and path:line references. Say plainly what you could not find. Git-ignored \
files and secrets are hidden from you, and you cannot change or run anything."""


class Ask(ProjectRequest):
    """Ask a project a question. A read-only Claude agent there studies the code and answers; it takes
    a while and costs money, so search or read when that is enough."""

    question: Prose

    def subject(self) -> str:
        return self.question


class Answer(ProjectResult):
    text: str

    def body(self) -> str:
        return self.text


class Asking:
    def __init__(self, core: Core, handles: Handles, runner: Runner, passes: Passes) -> None:
        self._core = core
        self._handles = handles
        self._runner = runner
        self._passes = passes

    @operation(Front.SESSION)
    async def ask_cross_project(self, call: Call, request: Ask) -> Result:
        target = await self._core.directory.resolve(request.project, call.caller, Permission.ASK)
        ask = self._core.dispatcher.table["ask"]
        return await self._handles.finish_or_hand_over(
            call, lambda report: self._core.dispatcher.visit(ask, request, target, replace(call, report=report))
        )

    @operation(needs=Permission.ASK)
    async def ask(self, visit: Visit, request: Ask) -> Answer:
        project = visit.project
        try:
            settings = self._core.config.reload()
        except KithnetError as error:
            if self._core.grants.is_own(visit.caller):
                raise
            raise KithnetError("Kithnet's settings are not valid.", "Its owner can run: kithnet config") from error
        agent = Caller(f"agent for {visit.caller.label}", None, project.name, Workspace(project.id, visit.root), True)
        shim, *arguments = module_command("kithnet.shim")
        system_prompt = await asyncio.to_thread(_system_prompt, self._core.trees.at(visit.root), project.name)
        with self._passes.issue(agent) as run_pass:
            run = Run(
                prompt=request.question,
                system_prompt=system_prompt,
                flags=READ_ONLY,
                servers={"kithnet": {"type": "stdio", "command": shim, "args": [*arguments, "--run"]}},
                environment={PASS_VARIABLE: run_pass},
                budget_usd=settings.max_budget_usd,
                timeout=settings.ask_timeout,
                # With `ask` alone only the answer leaves this machine, not which files were looked at.
                detailed_progress=Permission.READ in self._core.grants.allowed(visit.caller, project),
            )
            return Answer(text=await self._runner.run(visit, settings, run, Attempt()))


def _system_prompt(tree: Tree, name: str) -> str:
    return "\n\n".join([ROLE.format(name=name), *project_instructions(tree)])
