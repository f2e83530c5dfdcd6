"""Forgetting old mail, and sessions that have long been away."""

import asyncio
import contextlib

from kithnet.errors import Unavailable
from kithnet.messages.inboxes import Inboxes
from kithnet.messages.ledger import Ledger
from kithnet.sessions import Sessions

CHECK_SECONDS = 600.0


async def keep_expiring(ledger: Ledger, inboxes: Inboxes, sessions: Sessions) -> None:
    while True:
        with contextlib.suppress(Unavailable):
            await ledger.expire()
            await inboxes.expire()
            await sessions.expire()
        await asyncio.sleep(CHECK_SECONDS)
