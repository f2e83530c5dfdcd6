"""Timing the panel in headless Chromium. Times are taken inside the page, up to the frame that shows the result."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tests.panel.driving import Panel, chromium
from tests.support.machines import Machine

T = TypeVar("T")
PRESS = """async (button, [within, pattern]) => {
  const wanted = new RegExp(pattern, "s");
  const shown = () => [...document.querySelectorAll(within)].some((each) => wanted.test(each.textContent));
  if (shown()) throw new Error(`${pattern} shows before the press`);
  const began = performance.now();
  await new Promise((resolve, reject) => {
    const changes = { subtree: true, childList: true, characterData: true };
    new MutationObserver((_, observer) => shown() && resolve(observer.disconnect())).observe(document.body, changes);
    setTimeout(() => reject(new Error(`${pattern} never showed in: ${document.body.innerText}`)), 30000);
    button.click();
  });
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""
# The panel reloads a region at most every 120 ms, and nobody presses so soon after a screen is drawn.
READING_MS = 150


class Tab:
    """Playwright's blocking API belongs to one thread, which must not be the event loop's."""

    def __init__(self, panel: Panel, thread: ThreadPoolExecutor) -> None:
        self._panel = panel
        self._thread = thread

    async def go(self, page: str) -> float:
        return await _on(self._thread, lambda: self._panel.go(page))

    async def text(self) -> str:
        return await _on(self._thread, lambda: self._panel.tab.locator("body").text_content() or "")

    async def prepare(self, opener: str, fields: Mapping[str, str]) -> None:
        def prepare() -> None:
            if opener:
                self._panel.press(re.compile(opener))
            for label, value in fields.items():
                field = self._panel.field(label)
                (field.select_option if field.evaluate("field => 'options' in field") else field.fill)(value)
            self._panel.tab.wait_for_timeout(READING_MS)

        await _on(self._thread, prepare)

    async def press(self, name: str, *, within: str, until: str) -> float:
        """From the press until an element that the selector `within` finds has text that matches `until`."""
        button = self._panel.top.get_by_role("button", name=re.compile(name)).first
        return await _on(self._thread, lambda: button.evaluate(PRESS, [within, until]))


@contextlib.asynccontextmanager
async def tabs(machines: Sequence[Machine]) -> AsyncIterator[list[Tab]]:
    opened = contextlib.ExitStack()

    def open_all() -> list[Panel]:
        browser = opened.enter_context(chromium())
        return [opened.enter_context(contextlib.closing(Panel(browser, machine))) for machine in machines]

    with ThreadPoolExecutor(1) as thread:
        try:
            yield [Tab(panel, thread) for panel in await _on(thread, open_all)]
        finally:
            await _on(thread, opened.close)


async def _on(thread: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(thread.submit(work))
