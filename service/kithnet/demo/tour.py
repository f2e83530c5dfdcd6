"""The demo's steps. Each runs for real, and the demo fails if one does not turn out as told."""

import json
import textwrap
import time
from collections.abc import Callable
from typing import Literal

from kithnet.clients.probe import Probe
from kithnet.commands import module_command
from kithnet.control import Json
from kithnet.demo.stage import DemoDevice, two_devices
from kithnet.errors import KithnetError
from kithnet.paths import Home
from kithnet.settings import Config

Voice = Literal["step", "command", "result", "refusal"]
Narrator = Callable[[Voice, str], None]
SERVERS = {"math": "kithnet.demo.math_server", "strings": "kithnet.demo.string_server"}
QUESTION = "What does POST /orders need, and when does it fail?"


def tour(tell: Narrator, *, ask: bool) -> None:
    tell("step", "Starting two throwaway devices on loopback: desk has the project api, laptop has web.")
    with two_devices(_claude_settings() if ask else {}) as (desk, laptop):
        tell("step", "Pairing them with a code.")
        _pair(tell, desk, laptop)
        with laptop.open_session() as session:
            session.shake_hands()
            tell("step", "An AI session opens on laptop. Pairing alone gives it nothing.")
            _use(tell, session, "read_file", refused=True, project="api@desk", path="orders.py")
            tell("step", "The owner of desk shares the project.")
            tell("command", "desk$ kithnet share api --with laptop --allow read,ask,task,message")
            desk.call("share", project="api", caller="laptop", allow="read,ask,task,message")
            _use(tell, session, "list_projects")
            tell("step", "Who breaks if total_cents is renamed? One search covers both machines.")
            _use(tell, session, "search_code", pattern="total_cents", project="*@*")
            tell("step", "The session looks closer.")
            _use(tell, session, "get_file_outline", project="api@desk", path="orders.py")
            _use(tell, session, "read_file", project="api@desk", path="orders.py", start_line=10)
            tell("step", "It hands the project a task, and messages a session that is working there.")
            _use(tell, session, "submit_task", project="api@desk", title="Rename total_cents", description="To total.")
            with desk.open_session() as colleague:
                colleague.shake_hands()
                colleague.call("set_summary", summary="Adding refunds")
                _use(tell, session, "list_peers")
                _use(tell, session, "send_message", to="api/1@desk", message="The shop is ready for the rename.")
                tell("step", "That session, on desk, finds both.")
                _use(tell, colleague, "check_messages")
            tell("step", "Secrets stay hidden, shared or not.")
            _use(tell, session, "read_file", refused=True, project="api@desk", path=".env")
            _host_servers(tell, desk, laptop, session)
            if ask:
                tell("step", "A question, answered on desk by a confined Claude Code.")
                _ask(tell, session)
    closing = "" if ask else " With --ask, the demo also puts a question to Claude."
    tell("step", f"Both devices are gone again.{closing} To start for real, run: kithnet")


def _claude_settings() -> dict[str, str]:
    own = Config(Home()).current
    return {"claude_path": own.claude_path, "claude_env": ",".join(own.claude_env), "model": own.model}


def _pair(tell: Narrator, desk: DemoDevice, laptop: DemoDevice) -> None:
    def enter(invitation: Json) -> None:
        code = invitation["code"]
        tell("result", f"Pairing code: {code[:3]} {code[3:]}")
        tell("command", f"laptop$ kithnet pair {code}")
        tell("result", f"Paired with {laptop.call('enter_code', code=code, host=invitation['addresses'][0])['name']}.")

    tell("command", "desk$ kithnet pair")
    desk.call("show_code", on_progress=enter)


def _host_servers(tell: Narrator, desk: DemoDevice, laptop: DemoDevice, session: Probe) -> None:
    tell("step", "desk hosts two ordinary MCP servers and shares them, the tool sign only with the project web.")
    for name, module in SERVERS.items():
        tell("command", f"desk$ kithnet server add {name} -- python -m {module}")
        if trouble := desk.call("add_server", name=name, command=module_command(module))["last_error"]:
            raise KithnetError(f"The demo's server {name} did not start.", trouble)
    for name, caller, tools in (
        ("math", "laptop", ""),
        ("strings", "laptop", "reverse"),
        ("strings", "web@laptop", ""),
    ):
        tell("command", f"desk$ kithnet server share {name} --with {caller}{tools and ' --tools '}{tools}")
        desk.call("share_server", server=name, caller=caller, tools=[tools] if tools else None)
    tell("step", "Once laptop's user has accepted them, they are tools like any other.")
    for name in SERVERS:
        tell("command", f"laptop$ kithnet server accept {name}@desk")
        laptop.call("accept_server", server=f"{name}@desk")
    _use(tell, session, "math_add", a=2, b=3)
    _use(tell, session, "find_tools", query="spell backwards")
    _use(tell, session, "call_tool", name="strings_reverse", arguments={"text": "kithnet"})
    _use(tell, session, "strings_sign", text="Hello")
    tell("step", "A session outside web may not sign.")
    with laptop.open_session(in_project=False) as outsider:
        outsider.shake_hands()
        _use(tell, outsider, "strings_sign", refused=True, text="Hello")


def _use(tell: Narrator, session: Probe, tool: str, /, *, refused: bool = False, **arguments: object) -> None:
    began = time.perf_counter()
    text, failed = session.call(tool, **arguments)
    spelled = ", ".join(f"{name}={json.dumps(value)}" for name, value in arguments.items())
    tell("command", f"{tool}({spelled})  [{(time.perf_counter() - began) * 1000:.0f} ms]")
    if failed != refused:
        raise KithnetError(f"The demo's {tool} did not go as it should.", textwrap.indent(text, "  "))
    tell("refusal" if failed else "result", text)


def _ask(tell: Narrator, session: Probe) -> None:
    tell("command", f'ask_cross_project(project="api@desk", question="{QUESTION}")')
    text, failed = session.call("ask_cross_project", project="api@desk", question=QUESTION)
    while not failed and text.startswith("{"):  # A slow answer comes as a job.
        job = json.loads(text)
        if "output" in job:
            text, failed = job["output"], job["status"] != "done"
        else:
            text, failed = session.call("check_status", job_id=job["job_id"], wait_seconds=40)
    if failed:
        raise KithnetError(text)
    tell("result", text)
