"""assets/performance.svg: a small bar chart for each row, on a scale of its own that starts at zero."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from benchmarks.rows import Row

CHART = Path(__file__).parents[1] / "assets/performance.svg"
MARGIN, COLUMN, NAMES, BARS, LINE, GAP = 20, 450, 165, 175, 18, 16
# It has a background of its own, as a page's theme need not be the system's.
STYLE = """
svg { --page: #fff; --ink: #1f2328; --dim: #59636e; --ours: #0b7a75; --peer: #9aa4af; --missed: #c62828 }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #f0f6fc; --dim: #a5aeb8; --ours: #3cc7bd; --peer: #66707c; --missed: #ff8178 }
}
text { font: 12px system-ui, sans-serif; fill: var(--ink) }
.title { font-weight: 600; font-size: 13px }
.dim { fill: var(--dim) }
.missed { fill: var(--missed); font-weight: 600 }
.page { fill: var(--page) }
.ours { fill: var(--ours) }
.peer { fill: var(--peer) }
.recorded { fill: none; stroke: var(--peer) }
.target { stroke: var(--ink); stroke-width: 1.5 }
"""
KEY = "Shorter is better, except for rates. The upright line is the target. † and hollow: recorded in an earlier run."


def draw(rows: Sequence[Row]) -> None:
    shapes, top = [], MARGIN
    for first in range(0, len(rows), 2):
        pair = rows[first : first + 2]
        for column, row in enumerate(pair):
            shapes += [f'<g transform="translate({MARGIN + column * COLUMN} {top})">', *_bars(row), "</g>"]
        top += LINE * (3 + max(len(row.peers) for row in pair)) + GAP
    size = f'viewBox="0 0 {2 * COLUMN + MARGIN} {top + LINE + MARGIN}" width="{2 * COLUMN + MARGIN}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">',
        f"<title>Kithnet beside its peers</title><style>{STYLE}</style>",
        '<rect class="page" width="100%" height="100%" rx="8"/>',
        *shapes,
        _text(KEY, MARGIN, top, "dim"),
        "</svg>\n",
    ]
    CHART.write_text("\n".join(lines), encoding="utf-8")


def _bars(row: Row) -> Iterator[str]:
    figures = [row.worst, *row.peers]
    scale = BARS / max(row.bound, *(figure.value for figure in figures))
    yield _text(row.work.replace("`", ""), 0, 0, "title")
    verdict, look = ("met", "dim") if row.met else ("missed", "missed")
    yield _text(f"Target {verdict}: {row.goal}", 0, LINE, look)
    for index, figure in enumerate(figures):
        top, look = LINE * (2 + index), "ours" if index == 0 else "recorded" if figure.recorded else "peer"
        yield _text(figure.name if index else "Kithnet", 0, top)
        yield f'<rect class="{look}" x="{NAMES}" y="{top + 3}" width="{math.ceil(figure.value * scale)}" height="12"/>'
        yield _text(figure.amount, NAMES + BARS + 8, top)
    yield f'<path class="target" d="M{NAMES + row.bound * scale:.1f} {2 * LINE - 1}v{LINE + 1}"/>'


def _text(text: str, left: int, top: int, look: str = "") -> str:
    return f'<text class="{look}" x="{left}" y="{top + 13}">{escape(text)}</text>'
