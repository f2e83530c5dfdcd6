"""How long each screen of the panel takes to draw, on a hub with a long log and many projects."""

import statistics
from collections.abc import AsyncIterator
from functools import partial

from benchmarks import inputs
from benchmarks.harness import Part, main
from benchmarks.hubs import machines
from benchmarks.rows import Figure, Limit, Row, ms
from benchmarks.screens import tabs
from benchmarks.timing import in_turns
from kithnet_app.panel import PAGES
from tests.support.repos import write

ENTRIES, PROJECTS = 10_000, 200


async def screens() -> AsyncIterator[Row]:
    with machines("desk", "laptop") as (desk, _):
        names = [f"project-{number}" for number in range(PROJECTS)]
        for name in names:
            files = {".agent/tasks/task.md": f"# Release {name}\n\nStatus: OPEN\n"}
            desk.call("add", path=str(write(desk.folder / name, files)))
        inputs.fill_log(desk, ENTRIES, names)
        async with tabs([desk]) as (tab,):
            taken = await in_turns(*(partial(tab.go, page) for page in PAGES), rounds=9)
    slowest, page = max(zip(taken, PAGES, strict=True))
    work = f"the slowest of {len(PAGES)} screens, with {ENTRIES:,} log entries and {PROJECTS} projects"
    yield Row(work, [Figure(slowest, name=f"`{page}`")], target=Limit(200))
    yield Row("the median screen", ms(statistics.median(taken)))


PART = Part("panel", [screens])

if __name__ == "__main__":
    main(PART)
