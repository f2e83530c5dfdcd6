import argparse

from benchmarks import chart, devices, features, files, hosted, page, panel, sessions, talk, web
from benchmarks.harness import measure
from benchmarks.rows import Row, table

argparse.ArgumentParser(
    prog="python -m benchmarks", description="Run every part, and rewrite docs/performance.md and its chart."
).parse_args()
parts = measure(*(module.PART for module in (sessions, talk, files, hosted, features, devices, web, panel)))
page.rewrite({"hardware": page.hardware()} | {name: table(rows) for name, rows in parts.items()})
chart.draw([row for rows in parts.values() for row in rows if isinstance(row, Row) and row.charted])
