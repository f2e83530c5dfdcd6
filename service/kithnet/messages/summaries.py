"""What a session is working on, until it says so itself: from git, or by a model that the user has named."""

import asyncio
import json
import logging
import os
import urllib.request
from pathlib import Path

from kithnet.background import in_daemon_thread
from kithnet.core import Core
from kithnet.messages.facts import Facts, Look, look_at
from kithnet.settings import Settings
from kithnet.text import one_line

PATIENCE_SECONDS = 1.5
MODEL_SECONDS = 20.0
FILES_FOR_MODEL = 30
logger = logging.getLogger(__name__)


class Summaries:
    """Made when someone looks, so that an idle hub does no work."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._looks: dict[Path, Look] = {}
        self._written: dict[Path, tuple[Facts, str]] = {}
        self._refreshing: dict[Path, asyncio.Task[None]] = {}

    async def refresh(self, roots: set[Path]) -> None:
        """What takes too long is finished for the next look."""
        in_use = {each.presence.root for each in self._core.sessions.live() if each.presence}
        for root in self._looks.keys() - in_use - roots - self._refreshing.keys():
            del self._looks[root]
            self._written.pop(root, None)
        for root in roots - self._refreshing.keys():
            self._refreshing[root] = self._core.background.spawn(self._refresh(root))
        if roots:
            await asyncio.wait([self._refreshing[root] for root in roots], timeout=PATIENCE_SECONDS)

    def facts(self, root: Path | None) -> Facts:
        look = self._looks.get(root) if root else None
        return look.facts if look else Facts()

    def sentence(self, root: Path | None) -> str:
        facts = self.facts(root)
        about, written = self._written.get(root, (None, "")) if root else (None, "")
        return written if written and about == facts and self._core.config.current.summary_url else facts.sentence()

    async def _refresh(self, root: Path) -> None:
        try:
            tree, last = self._core.trees.at(root), self._looks.get(root, Look())
            self._looks[root] = await asyncio.to_thread(look_at, tree, last)
            facts, settings = self._looks[root].facts, self._core.config.current
            if settings.summary_url and facts.sentence() and self._written.get(root, (None,))[0] != facts:
                self._written[root] = facts, await in_daemon_thread(lambda: _ask_model(settings, facts))
        finally:
            del self._refreshing[root]


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: object) -> None:
        return None  # The key goes to the URL that the user set, and nowhere else.


def _ask_model(settings: Settings, facts: Facts) -> str:
    evidence = {"branch": facts.branch, "changed": facts.changed[:FILES_FOR_MODEL], "last_commit": facts.last_commit}
    messages = [
        {"role": "system", "content": "Say in one short sentence what this developer is working on."},
        {"role": "user", "content": json.dumps(evidence)},
    ]
    headers = {"Content-Type": "application/json"}
    if settings.summary_key_env and (key := os.environ.get(settings.summary_key_env)):
        headers["Authorization"] = f"Bearer {key}"
    url = settings.summary_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    body = json.dumps({"model": settings.summary_model, "messages": messages}).encode()
    try:
        opener = urllib.request.build_opener(_NoRedirect)
        with opener.open(urllib.request.Request(url, body, headers), timeout=MODEL_SECONDS) as response:
            said = json.loads(response.read(1 << 20))["choices"][0]["message"]["content"]
        return one_line(said.encode(errors="replace").decode(), 200)
    except Exception as error:  # Whatever that server does, the local summary stands in.
        logger.warning("The model at summary_url gave no summary: %s", type(error).__name__)
        return ""
