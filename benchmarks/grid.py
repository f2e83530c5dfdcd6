"""Timing declared features through each interface that has them, on scenes of different sizes.

Every string of a feature is a template over its scene's values, what its `before` returns, and a new `serial`.
"""

import itertools
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, NamedTuple

from benchmarks.clients import Caller, kithnet
from benchmarks.rows import GridRow
from benchmarks.screens import Tab, tabs
from benchmarks.timing import in_turns, since
from tests.support.machines import Machine

MCP, REMOTE, WEB, CLI, PANEL = INTERFACES = "MCP", "MCP, remote", "Web", "CLI", "Panel"
ROUNDS, SECONDS = 15, 1.0  # For each cell.
Values = Mapping[str, Any]
_serials = itertools.count(1000)


@dataclass
class Scene:
    """The CLI and the panel are `machine`'s."""

    machine: Machine
    callers: Mapping[str, Caller]
    values: Values


class Shows(NamedTuple):
    """A regex that a result must match, in `distinct` different ways at least."""

    pattern: str
    distinct: str = "1"

    def check(self, text: str, values: Values) -> None:
        pattern, wanted = _filled(self.pattern, values), int(_filled(self.distinct, values))
        found = len(set(re.findall(pattern, text, re.DOTALL)))
        assert found >= wanted, f"{found} of {wanted} for {pattern} in: {text[:2000]}"


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: Values = field(default_factory=dict)
    shows: Shows | None = None

    async def use(self, caller: Caller, values: Values) -> tuple[float, str]:
        arguments, began = _filled(self.arguments, values), time.perf_counter()
        text = await caller.call(self.name, **arguments)
        if self.name == "run_claude_code":
            text = await caller.outcome(text)
        return since(began), text


@dataclass(frozen=True)
class Command:
    line: str
    shows: Shows | None = None

    async def use(self, machine: Machine, values: Values) -> tuple[float, str]:
        words, began = [_filled(word, values) for word in self.line.split()], time.perf_counter()
        text = await kithnet(machine, *words)
        return since(began), text


@dataclass(frozen=True)
class Screen:
    """Turning to a page. With `press`, only that press is timed, after `opener` is pressed and `fields` are filled."""

    page: str
    shows: Shows
    _: KW_ONLY
    opener: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    press: str = ""
    within: str = "main"

    async def use(self, tab: Tab, values: Values) -> tuple[float, str]:
        taken = await tab.go(_filled(self.page, values))
        if self.press:
            await tab.prepare(_filled(self.opener, values), _filled(self.fields, values))
            until = _filled(self.shows.pattern, values)
            taken = await tab.press(_filled(self.press, values), within=self.within, until=until)
        return taken, await tab.text()


@dataclass(frozen=True)
class Feature:
    """`shows` holds for each way that has none of its own. `before` runs, untimed, ahead of every sample."""

    work: str
    size: str
    shows: Shows
    tool: Tool | None = None
    command: Command | None = None
    screen: Screen | None = None
    before: Callable[[Any, str], Awaitable[Values]] | None = None

    def way(self, interface: str) -> Tool | Command | Screen | None:
        return {CLI: self.command, PANEL: self.screen}.get(interface, self.tool)


async def grid(features: Sequence[Feature], scenes: Sequence[Scene]) -> list[GridRow]:
    """The first scene is the usual one."""
    times: list[dict[str, Sequence[float]]] = [dict.fromkeys(INTERFACES, ()) for _ in features]

    async def column(interface: str, fronts: Sequence[Caller | Machine | Tab]) -> None:
        for feature, row in zip(features, times, strict=True):
            if feature.way(interface):
                samplers = [partial(_sample, feature, interface, *pair) for pair in zip(scenes, fronts, strict=True)]
                row[interface] = await in_turns(*samplers, rounds=ROUNDS, seconds=SECONDS)

    machines = [scene.machine for scene in scenes]
    for interface in scenes[0].callers:
        await column(interface, [scene.callers[interface] for scene in scenes])
    await column(CLI, machines)
    # An open panel reloads as the hub works, which would slow the other columns.
    async with tabs(machines) as opened:
        await column(PANEL, opened)
    return [
        GridRow(feature.work, _filled(feature.size, scenes[0].values), row)
        for feature, row in zip(features, times, strict=True)
    ]


async def _sample(feature: Feature, interface: str, scene: Scene, front: Any) -> float:
    way = feature.way(interface)
    assert way is not None
    try:
        prepared = await feature.before(scene, interface) if feature.before else {}
        values = {**scene.values, **prepared, "serial": next(_serials)}
        taken, text = await way.use(front, values)
        (way.shows or feature.shows).check(text, values)
    except Exception as error:
        error.add_note(f"In {feature.work}, through {interface}, at {_filled(feature.size, scene.values)}")
        raise
    return taken


def _filled(template: Any, values: Values) -> Any:
    if isinstance(template, Mapping):
        return {key: _filled(each, values) for key, each in template.items()}
    if isinstance(template, str):
        # A lone field keeps its value's type, so that a number can be an argument.
        lone = re.fullmatch(r"\{(\w+)\}", template)
        return values[lone[1]] if lone else template.format_map(values)
    return template
