"""What a benchmark yields: figures with their targets, and how they read as a Markdown table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

RATE = "/s"  # The one unit of which more is better.


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.2g}"


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str = "ms"
    name: str = ""
    recorded: bool = False  # Taken in an earlier run, not in this one.

    @property
    def amount(self) -> str:
        return f"{number(self.value)}{'' if self.unit == RATE else ' '}{self.unit}".strip() + "†" * self.recorded

    def __str__(self) -> str:
        return f"{self.name} {self.amount}".strip()


def ms(*values: float) -> list[Figure]:
    return [Figure(value) for value in values]


@dataclass(frozen=True)
class Limit:
    """A bound in the row's own unit."""

    value: float


@dataclass(frozen=True)
class Faster:
    """So many times as fast as the row's first peer."""

    times: float


@dataclass(frozen=True)
class Row:
    """Of several figures of Kithnet's, the target judges the worst."""

    work: str
    ours: Sequence[Figure]
    peers: Sequence[Figure] = ()
    target: Limit | Faster | None = None
    charted: bool = False

    @property
    def is_rate(self) -> bool:
        return self.ours[0].unit == RATE

    @property
    def worst(self) -> Figure:
        return (min if self.is_rate else max)(self.ours, key=lambda figure: figure.value)

    @property
    def bound(self) -> float:
        """The worst figure that would meet the target."""
        match self.target:
            case Limit(value):
                return value
            case Faster(times):
                return self.peers[0].value * (times if self.is_rate else 1 / times)
        return 0 if self.is_rate else math.inf

    @property
    def met(self) -> bool:
        return self.worst.value >= self.bound if self.is_rate else self.worst.value <= self.bound

    @property
    def goal(self) -> str:
        match self.target:
            case Limit(value):
                return f"{'at least' if self.is_rate else 'at most'} {Figure(value, self.worst.unit)}"
            case Faster(1):
                return "no slower"
            case Faster(times):
                return f"{times:g}x faster" if times > 1 else f"within {1 / times:g}x"
        return ""

    def cells(self) -> dict[str, str]:
        result = "" if self.target is None else "met" if self.met else "**missed**"
        if isinstance(self.target, Faster):
            lead = (self.worst.value / self.peers[0].value) ** (1 if self.is_rate else -1)
            result += f": {lead:.3g}x faster" if lead >= 1 else f": {1 / lead:.3g}x slower"
        ours, peers = ("; ".join(map(str, figures)) for figures in (self.ours, self.peers))
        return {"Work": self.work, "Kithnet": ours, "Peer": peers, "Target": self.goal, "Result": result}


@dataclass(frozen=True)
class GridRow:
    """For each interface, the milliseconds at each size."""

    work: str
    size: str
    times: Mapping[str, Sequence[float]]

    def cells(self) -> dict[str, str]:
        times = {interface: " / ".join(map(number, taken)) for interface, taken in self.times.items()}
        return {"Work": self.work, "Usual size": self.size, **times}


def table(rows: Sequence[Row | GridRow]) -> str:
    cells = [row.cells() for row in rows]
    columns = [column for column in cells[0] if any(each[column] for each in cells)]
    heading, *body = (
        f"| {' | '.join(line)} |" for line in [columns, *([each[column] for column in columns] for each in cells)]
    )
    return "\n".join([heading, "|---" * len(columns) + "|", *body])
