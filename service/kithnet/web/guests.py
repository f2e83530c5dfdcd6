"""Each connector's calls. Requests are stateless; what must last between them is kept here."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Self

from kithnet.background import Background
from kithnet.connectors import Connector
from kithnet.core import Core
from kithnet.errors import Refused
from kithnet.fronts.jsonrpc import Answer
from kithnet.fronts.toolbox import Toolbox, text_answer
from kithnet.grants import Caller
from kithnet.mesh.replies import parse
from kithnet.operations.table import Call
from kithnet.rpc import ignore_progress
from kithnet.sessions import Session

CALL_SECONDS = 44.0
# They pass no part that logs. The tools that a client polls with are left out, as they would fill the log.
LOGGED_HERE = ("list_projects", "list_peers", "set_summary", "find_tools", "cancel_job")


@dataclass(eq=False)
class Guest:
    """A connector's present holder."""

    caller: Caller
    session: Session
    background: Background = field(default_factory=Background)  # Its handles last as long as this.
    calls: set[asyncio.Task[Answer]] = field(default_factory=set)
    in_flight: int = 0

    def end_calls(self) -> None:
        for call in self.calls:
            call.cancel()


class Guests:
    def __init__(self, core: Core, toolbox: Toolbox) -> None:
        self._core = core
        self._toolbox = toolbox
        self._guests: dict[str | None, Guest] = {}

    async def __aenter__(self) -> Self:
        await self._follow_grants()
        self._core.grants.changed.listen(self._follow_grants)
        self._core.connectors.on_handover.append(self._replace)
        return self

    async def __aexit__(self, *error: object) -> None:
        self._core.grants.changed.forget(self._follow_grants)
        self._core.connectors.on_handover.remove(self._replace)
        await self.see_all_out()

    def get(self, key: str) -> Guest | None:
        return self._guests.get(key)

    async def see_all_out(self) -> None:
        await self._see_out(list(self._guests))

    async def answer(self, guest: Guest, tool: str, arguments: dict[str, Any]) -> Answer:
        if self._guests.get(guest.caller.device) is not guest:  # Its token was good when its request began.
            return self._ended(guest)
        paused = self._core.grants.paused
        answer = await self._run(guest, tool, arguments)
        if paused:  # It is refused before it comes to any part that logs.
            self._core.activity.record("refusal", tool, caller=guest.caller.label, outcome="paused")
        elif tool in LOGGED_HERE:
            self._log(guest, tool, arguments, parse(answer.data)["result"])
        return answer

    async def _run(self, guest: Guest, tool: str, arguments: dict[str, Any]) -> Answer:
        call = Call(guest.caller, ignore_progress, guest.background, times_out=True, session=guest.session)
        task = guest.background.spawn(self._toolbox.answer(tool, arguments, call))
        guest.calls.add(task)
        # A call that can go on in the background has been given a handle by then.
        seconds = max(CALL_SECONDS, self._core.config.current.handle_after + 0.5)
        try:
            await asyncio.wait([task], timeout=seconds)
        except asyncio.CancelledError:
            if task.done() and not task.cancelled() and (settle := task.result().on_delivery):
                settle(False)
            raise
        finally:
            task.cancel()
            guest.calls.discard(task)
        if not task.done():
            return text_answer(f"The call was ended after {seconds:g} s. Ask for less at a time.", failed=True)
        return self._ended(guest) if task.cancelled() else task.result()

    def _log(self, guest: Guest, tool: str, arguments: dict[str, Any], result: dict[str, Any]) -> None:
        subject = " ".join(value for value in arguments.values() if isinstance(value, str))
        outcome = result["content"][0]["text"].partition("\n")[0] if result["isError"] else "ok"
        self._core.activity.record("call", subject, caller=guest.caller.label, operation=tool, outcome=outcome)

    def _ended(self, guest: Guest) -> Answer:
        try:
            self._core.gate.admit_device(guest.caller)
        except Refused as refusal:
            why = str(refusal)
        else:
            replaced = guest.caller.device in self._guests
            why = "The connector's token was replaced." if replaced else "Kithnet's owner has turned the web off."
        return text_answer(f"Access ended during the call. {why}", failed=True)

    async def _follow_grants(self) -> None:
        for connector in self._core.connectors:
            if connector.key not in self._guests:
                session = self._core.sessions.seat(connector.session, f"web.{connector.label}")
                self._guests[connector.key] = Guest(Caller(connector.label, connector.key), session)
        if self._core.grants.paused:  # The gate ends what it let in, but not a call that only waits.
            for guest in self._guests.values():
                guest.end_calls()
        await self._see_out([key for key in self._guests if not self._core.grants.party(key)])

    def _replace(self, connector: Connector) -> None:
        if last := self._guests.get(connector.key):
            self._guests[connector.key] = Guest(last.caller, last.session)
            last.end_calls()  # At once, so that none goes on to start a job.
            self._core.background.spawn(last.background.close())

    async def _see_out(self, keys: list[str | None]) -> None:
        for guest in [self._guests.pop(key) for key in keys]:
            self._core.sessions.unseat(guest.session)
            await guest.background.close()
