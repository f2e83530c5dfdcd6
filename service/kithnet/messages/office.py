"""Letters from here to anywhere, and from anywhere to an inbox here: who may send, and where each goes."""

import asyncio
import sqlite3
import time
from functools import partial
from typing import Annotated, Literal, NamedTuple

from pydantic import Field
from pydantic_core import to_json

from kithnet.core import Core
from kithnet.devices import Device
from kithnet.errors import KithnetError, NotFound, Refused
from kithnet.grants import Caller, Permission
from kithnet.messages.inboxes import HERE, LIFE_SECONDS, Alongside, Box, Inboxes, Letter, State, home_of
from kithnet.messages.ledger import Item, Ledger, new_id
from kithnet.messages.outbox import Outbox, reported_state
from kithnet.operations.table import Call, Front, Prose, Request, Result, operation
from kithnet.sessions import NO_PROJECT, NO_PROJECT_NAME, Session
from kithnet.text import one_line
from kithnet.validation import matching

# Whoever was written to may answer without a grant, but that must not become a way to write at will.
ANSWERS_WITHOUT_GRANT = 20
SHORTEST_LIFE_SECONDS = 3600  # Should the two clocks disagree.
MAX_DEPTH = 1_000_000
SentKind = Literal["message", "task", "job"]
Depth = Annotated[int, Field(ge=0, le=MAX_DEPTH)]
ItemId = Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]


class Deliver(Request):
    id: ItemId
    kind: SentKind
    sender: Annotated[str, matching(r"[\w.-]{1,64}(/[\w.-]{1,64})?")]
    to: str = Field(default="", max_length=200)
    reply_to: ItemId | None = None
    depth: Depth
    expires_at: float = Field(allow_inf_nan=False)
    body: Prose


class Delivered(Result):
    state: State


class Receipt(Request):
    read: list[ItemId] = Field(max_length=2000)


class Outgoing(NamedTuple):
    """To a session or project, `to`; or to whoever sent `reply_to`."""

    device: Device | None
    recipient: str
    to: str = ""
    reply_to: str | None = None


class Sent(NamedTuple):
    id: str
    state: State | None  # None while it waits for its device.


class Office:
    def __init__(self, core: Core, inboxes: Inboxes, ledger: Ledger, outbox: Outbox) -> None:
        self._core = core
        self._inboxes = inboxes
        self._ledger = ledger
        self._outbox = outbox
        self._in_order = asyncio.Lock()

    async def send(self, call: Call, outgoing: Outgoing, body: str, depth: int) -> Sent:
        item = Item.of("message", call, outgoing.device, outgoing.recipient, body)
        letter = _letter("message", self._core.sessions.address(call.own_session()), outgoing, body, depth)
        item.id = letter.id
        if outgoing.device:
            item.operation, item.arguments = "deliver", letter.model_dump_json()
            result = await self._outbox.send(item, outgoing.device)
            return Sent(item.id, None if result is None else reported_state(result))
        item.state = "queued"
        if (state := await self._accept(call.caller, letter, item.session, item.insert)) != "queued":
            self._ledger.note_state(item.id, state)
        return Sent(item.id, state)

    async def answer(self, device: str, ref: str, *, kind: SentKind, project: str, body: str, depth: int) -> None:
        """Tell whoever sent the task or job `ref` what has become of it."""
        letter = _letter(kind, project, Outgoing(None, "", reply_to=ref), body, depth)
        if home_of(device) == HERE:
            try:
                await self._accept(Caller(project, origin=project), letter)
            except (NotFound, Refused):  # Nobody is left to tell; the log has it.
                return
        elif self._core.devices.get(device):
            item = _quiet(device, "deliver", letter, origin=project)
            await self._core.store.transact(item.insert, then=lambda _: self._outbox.dispatch(device))

    async def notify_project(self, caller: Caller, project_id: int, *, ref: str, body: str, depth: int) -> None:
        """Tell a project's sessions of the task `ref`: once, however often this is called."""
        sent = None if caller.device else await self._ledger.find(ref, HERE)
        letter = Letter(
            id=ref,
            box=Box("project", project_id),
            kind="task",
            device=caller.device or HERE,
            origin=caller.origin,
            sender=caller.label,
            author=sent.session if sent else None,
            depth=depth,
            expires_at=time.time() + LIFE_SECONDS,
        )
        await self._inboxes.put(letter, body)

    async def mark_read(self, session: Session, letters: list[Letter]) -> None:
        """With the receipts in the same transaction, so that no sender is left believing otherwise."""
        by_device: dict[str, list[str]] = {}
        for letter in letters:
            home = home_of(letter.device)
            if letter.kind == "message" and (home == HERE or self._core.devices.get(home)):
                by_device.setdefault(home, []).append(letter.id)

        def receipts(connection: sqlite3.Connection) -> None:
            for device, ids in by_device.items():
                if device == HERE:
                    _note_read(connection, HERE, ids)
                else:
                    _quiet(device, "receipt", Receipt(read=ids)).insert(connection)

        await self._inboxes.mark_read(letters, session, receipts)
        for device in by_device.keys() - {HERE}:
            self._outbox.dispatch(device)

    @operation(Front.LINK)
    async def deliver(self, call: Call, request: Deliver) -> Delivered:
        return Delivered(state=await self._accept(call.caller, request))

    @operation(Front.LINK)
    async def receipt(self, call: Call, request: Receipt) -> Result:
        await self._core.store.transact(
            lambda connection: _note_read(connection, call.caller.device or HERE, request.read)
        )
        return Result()

    async def _accept(
        self, caller: Caller, request: Deliver, author: int | None = None, alongside: Alongside | None = None
    ) -> State:
        device = self._core.devices.get(caller.device or HERE)
        sender, now = f"{request.sender}@{device.label}" if device else request.sender, time.time()
        log = partial(
            self._core.activity.record,
            detail=request.to or "a reply",
            caller=sender,
            operation="send_message",
            project=request.to.partition("/")[0],
        )
        try:
            async with self._in_order:  # A reply takes a look-up, and the next letter must not pass it.
                box = await self._reply_box(caller, request) if request.reply_to else self._box(caller, request.to)
            letter = Letter(
                id=request.id,
                box=box,
                kind=request.kind,
                device=caller.device or HERE,
                origin=caller.origin,
                sender=sender,
                author=author,
                depth=request.depth,
                expires_at=min(max(request.expires_at, now + SHORTEST_LIFE_SECONDS), now + LIFE_SECONDS),
            )
            state = await self._inboxes.put(letter, request.body, alongside)
        except KithnetError as error:
            log("refusal", outcome=error.message)
            raise
        log("call", outcome=state)
        return state

    def _box(self, caller: Caller, to: str) -> Box:
        project_name, slash, name = to.partition("/")
        if project_name == NO_PROJECT_NAME and slash:
            self._core.gate.admit_device(caller)
            if not self._core.grants.is_own(caller):
                raise Refused("A session outside any project can be reached only from its user's own devices.")
            project_id = NO_PROJECT
        else:
            project_id = self._core.gate.admit(caller, project_name, Permission.MESSAGE).id
        if not slash:
            return Box("project", project_id)
        if session := self._core.sessions.find(project_id, name):
            return Box("session", session.id)
        raise NotFound(
            f'There is no session "{one_line(to)}".',
            "list_peers shows the open ones. A message to the project alone goes to its next reader.",
        )

    async def _reply_box(self, caller: Caller, request: Deliver) -> Box:
        self._core.gate.admit_device(caller)
        original = await self._ledger.find(request.reply_to or "", home_of(caller.device))
        if original is None or original.kind == "quiet":
            raise NotFound("What this answers is no longer known there.", "Send it with `to` instead.")
        project = self._core.projects.get(original.project)
        granted = Permission.MESSAGE in self._core.grants.allowed(caller, project) if project else False
        counts = not granted and not self._core.grants.is_own(caller)
        if counts and not await self._ledger.count_answer(original, most=ANSWERS_WITHOUT_GRANT):
            raise Refused(f"A message may be answered {ANSWERS_WITHOUT_GRANT} times without a grant to message.")
        return self._ledger.box_for_news(original)


def _letter(kind: SentKind, sender: str, outgoing: Outgoing, body: str, depth: int) -> Deliver:
    return Deliver.model_construct(
        id=new_id(),
        kind=kind,
        sender=sender,
        to=outgoing.to,
        reply_to=outgoing.reply_to,
        depth=min(depth, MAX_DEPTH),
        expires_at=time.time() + LIFE_SECONDS,
        body=body,
    )


def _quiet(device: str, operation: str, request: Request, origin: str | None = None) -> Item:
    return Item(
        kind="quiet",
        session=0,
        project=NO_PROJECT,
        device=device,
        recipient="",
        origin=origin,
        operation=operation,
        arguments=to_json(request).decode(),
    )


def _note_read(connection: sqlite3.Connection, device: str, ids: list[str]) -> None:
    sql = "UPDATE sent SET state = 'read', arguments = NULL WHERE device = ? AND id IN (SELECT value FROM json_each(?))"
    connection.execute(sql, (device, to_json(ids).decode()))
