"""The generated stretches of docs/performance.md, each between `<!-- NAME -->` and `<!-- /NAME -->`."""

import os
import platform
import re
import subprocess
import textwrap
from collections.abc import Mapping
from pathlib import Path

import psutil

from benchmarks.peers import VERSIONS
from kithnet import __version__

PAGE = Path(__file__).parents[1] / "docs/performance.md"
PROGRAMS = {"git": "git", "ripgrep": "rg", "Node": "node", "Chromium": "chromium"}


def rewrite(stretches: Mapping[str, str]) -> None:
    text = PAGE.read_text(encoding="utf-8")
    for name, content in stretches.items():
        before, opening, rest = text.partition(f"<!-- {name} -->")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            raise SystemExit(f"{PAGE} lacks <!-- {name} --> or <!-- /{name} -->.")
        text = f"{before}{opening}\n\n{content}\n\n{closing}{after}"
    PAGE.write_text(text, encoding="utf-8")


def hardware() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    versions = {"Kithnet": __version__, "Python": platform.python_version()}
    versions |= {name: _version(program) for name, program in PROGRAMS.items()} | VERSIONS
    line = (
        f"Measured on {len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}) with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, under {platform.freedesktop_os_release()['PRETTY_NAME']}: "
        f"{', '.join(f'{name} {version}' for name, version in versions.items())}."
    )
    return textwrap.fill(line, 120, break_on_hyphens=False)


def _version(program: str) -> str:
    printed = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    return re.search(r"\d+\.\d+", printed)[0]
