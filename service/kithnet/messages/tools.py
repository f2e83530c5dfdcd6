"""`send_message` and `check_messages`."""

import asyncio
import time
from typing import Self

from pydantic import BaseModel, Field, model_validator

from kithnet.budget import RESULT_CHARACTERS
from kithnet.core import Core
from kithnet.errors import Invalid, KithnetError, NotFound, Refused
from kithnet.grants import Permission
from kithnet.messages.bell import Bell
from kithnet.messages.inboxes import HERE, Inboxes, Letter, home_of
from kithnet.messages.ledger import Ledger
from kithnet.messages.office import Office, Outgoing
from kithnet.messages.peers import Presences, Scope
from kithnet.operations.table import Address, Call, Front, Prose, Request, Result, operation
from kithnet.sessions import NO_PROJECT_NAME, Session
from kithnet.text import ago, counted, framed, one_line

FRAME_CHARACTERS = 120
HISTORY = 20
_MEANINGS = {
    "waiting": "queued here; it goes when that device is back",
    "queued": "queued; not read yet, and nobody is known to have been woken",
    "away": "queued, but that session is closed, and reads it only if resumed. A project's next reader: use to=PROJECT",
    "notified": "notified; not read yet",
    "held": "held, not pushed: this looks like a loop. Send no more unless the user asks",
}


class SendMessage(Request):
    """Message a session (api/1, api/1@desk), a project's next reader (api), or all in a scope, or reply by id."""

    message: Prose
    to: Address = ""
    scope: Scope | None = None
    reply_to: Address = ""

    @model_validator(mode="after")
    def _one_recipient(self) -> Self:
        if sum(map(bool, (self.to, self.scope, self.reply_to))) != 1:
            raise ValueError("give exactly one of to, scope and reply_to")
        return self


class CheckMessages(Request):
    """Read your unread messages. wait_seconds waits for one. history adds recent ones, and the fate of yours."""

    wait_seconds: float = Field(0, ge=0)
    history: bool = False


class Posted(BaseModel):
    id: str | None
    to: str
    state: str
    about: str = ""

    def line(self) -> str:
        return f"{f'Message {self.id} to' if self.id else 'To'} {self.to}: {_MEANINGS.get(self.state, self.state)}."


class Posting(Result):
    messages: list[Posted]
    unreached: list[str] = []

    def render(self) -> str:
        lines = [each.line() for each in self.messages]
        if self.unreached:
            lines.append(f"Not sent to sessions on {', '.join(self.unreached)}: offline, paused or slow.")
        return "\n".join(lines)


class Message(BaseModel):
    id: str
    kind: str
    sender: str
    at: float
    body: str
    new: bool

    def label(self) -> str:
        return f"{self.sender}, {self.kind} {self.id}, {ago(time.time() - self.at)}{', read before' * (not self.new)}"


class Mail(Result):
    messages: list[Message]
    more: int
    sent: list[Posted]
    in_a_loop: bool

    def render(self) -> str:
        parts = [framed(each.label(), each.body) for each in self.messages]
        if not any(each.new for each in self.messages):
            parts.append("No unread messages.")
        elif self.in_a_loop:
            parts.append("This exchange looks like a loop. Do not reply unless the user asks.")
        elif any(each.kind == "message" for each in self.messages):
            parts.append("If one needs an answer, use send_message with its id as reply_to. Do not just acknowledge.")
        if self.more:
            parts.append(f"{counted(self.more, 'more is', 'more are')} unread: call check_messages again.")
        return "\n".join(parts + [f'{each.line()} ("{each.about}")' for each in self.sent])

    def render_with(self, news: str) -> str:
        return self.render()


class Released(Result):
    messages: int


class Messaging:
    def __init__(
        self, core: Core, office: Office, inboxes: Inboxes, ledger: Ledger, bell: Bell, presences: Presences
    ) -> None:
        self._core = core
        self._office = office
        self._inboxes = inboxes
        self._ledger = ledger
        self._bell = bell
        self._presences = presences

    def news_for(self, session: Session) -> str:
        """The line that is added to any tool result, which is how a client that cannot be woken learns."""
        count = len(self._inboxes.unread(session))
        return f"You have {counted(count, 'unread message')}: call check_messages." if count else ""

    @operation(Front.SESSION, read_only=False)
    async def send_message(self, call: Call, request: SendMessage) -> Posting:
        if request.scope:
            return await self._broadcast(call, request.scope, request.message)
        outgoing = await (self._addressed(call, request.to) if request.to else self._reply(call, request.reply_to))
        return Posting(messages=[await self._send(call, outgoing, request.message)])

    @operation(Front.SESSION, read_only=False)
    async def check_messages(self, call: Call, request: CheckMessages) -> Mail:
        session = call.own_session()
        await self._bell.wait(session, min(request.wait_seconds, call.longest_wait(self._core.config.current)))
        unread = self._inboxes.unread(session)
        new = _fitting(unread, RESULT_CHARACTERS) or unread[:1]
        self._bell.checked(session, new)
        if new:
            self._hand_out(call, session, new)
        old, sent = [], []
        if request.history:
            room = RESULT_CHARACTERS - sum(letter.size for letter in new)
            read = await self._inboxes.history(session, HISTORY)
            old = [each for each in _fitting(read, room) or read[: not new] if each.seq not in {one.seq for one in new}]
            sent = await self._ledger.latest(session.id, HISTORY)
        bodies = await self._inboxes.bodies([*old, *new]) if old or new else {}
        return Mail(
            messages=[
                Message(id=each.id, kind=each.kind, sender=each.sender, at=each.at, body=bodies[each.seq], new=is_new)
                for letters, is_new in ((old[::-1], False), (new, True))
                for each in letters
            ],
            more=len(unread) - len(new),
            sent=[Posted(id=each.id, to=each.recipient, state=each.state, about=each.summary) for each in sent[::-1]],
            in_a_loop=any(letter.depth > self._core.config.current.max_chain for letter in new),
        )

    @operation(Front.OWNER)
    async def release(self, call: Call, request: Request) -> Released:
        return Released(messages=self._bell.release())

    def _hand_out(self, call: Call, session: Session, letters: list[Letter]) -> None:
        """They count as read only once the client is known to have the reply; until then nobody else gets them."""

        def take_back() -> None:
            for letter in letters:
                letter.handed_out = False
            for letter in {letter.box: letter for letter in letters}.values():
                self._core.background.spawn(self._bell.announce(letter))

        async def mark_read() -> None:
            try:
                await self._office.mark_read(session, letters)
            except KithnetError:
                take_back()

        for letter in letters:
            letter.handed_out = True
        call.on_delivery = lambda delivered: self._core.background.spawn(mark_read()) if delivered else take_back()

    async def _send(self, call: Call, outgoing: Outgoing, body: str) -> Posted:
        sent = await self._office.send(call, outgoing, body, self._bell.next_depth(call.own_session()))
        return Posted(id=sent.id, to=outgoing.recipient, state=sent.state or "waiting")

    async def _addressed(self, call: Call, to: str) -> Outgoing:
        local, at, place = to.partition("@")
        project, slash, name = local.partition("/")
        if not project or (slash and not name):
            raise Invalid(f'"{one_line(to)}" is not an address.', "Write PROJECT or PROJECT/SESSION, then @DEVICE.")
        if project == NO_PROJECT_NAME and slash:
            device = self._core.directory.device(place, call.caller) if at else None
        else:
            project, device, _ = await self._core.directory.resolve(
                project + at + place, call.caller, Permission.MESSAGE
            )
        local = project + slash + name
        return Outgoing(device, f"{local}@{device.label}" if device else local, to=local)

    async def _reply(self, call: Call, letter_id: str) -> Outgoing:
        letter = await self._inboxes.find(call.own_session(), letter_id)
        if letter is None:
            raise NotFound(
                f'You have had no message "{one_line(letter_id)}".', "check_messages with history lists them."
            )
        if letter.kind != "message":
            raise Invalid("That is a notice, and has no sender to answer.", "Use update_task, or send_message with to.")
        device = self._core.devices.get(letter.device)
        if device and not call.caller.may_travel:
            raise Refused("That message came from another device, which you cannot reach.")
        if home_of(letter.device) != HERE and device is None:
            raise NotFound(f"The device of {letter.sender} is no longer paired.")
        return Outgoing(device, letter.sender, reply_to=letter.id)

    async def _broadcast(self, call: Call, scope: Scope, body: str) -> Posting:
        found = await self._presences.in_scope(call, scope, own_only=True)
        if not found.peers:
            unreached = f" Offline, paused or slow: {', '.join(found.unreached)}." if found.unreached else ""
            raise NotFound(
                f"Nothing was sent: no other session of the user's is open in scope {scope}.{unreached}",
                "A message to a project waits for its next reader.",
            )

        async def send(to: str) -> Posted:
            try:
                return await self._send(call, await self._addressed(call, to), body)
            except KithnetError as error:
                return Posted(id=None, to=to, state=f"refused ({error.message})")

        posted = await asyncio.gather(*(send(peer.full_address) for peer in found.peers))
        return Posting(messages=posted, unreached=found.unreached)


def _fitting(letters: list[Letter], room: int) -> list[Letter]:
    for count, letter in enumerate(letters):
        if (room := room - letter.size - FRAME_CHARACTERS) < 0:
            return letters[:count]
    return letters
