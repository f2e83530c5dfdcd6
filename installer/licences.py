"""The licences of all that a bundle holds, in one file."""

import re
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_PREFACE = """\
Kithnet includes the software below, unmodified. The source of each package is on PyPI under its name and version.
Every module is a file of its own in the bundle, so that those under the LGPL can be replaced.
"""


def write_licences(path: Path) -> Path:
    packages = {each.name.lower(): each for each in _required(Requirement("kithnet[gtk]"), set())}
    del packages["kithnet"]
    packages["pyinstaller"] = distribution("pyinstaller")  # Its loader starts each program.
    sections = {f"Python {sys.version.split()[0]}": _python_licence()}
    sections |= {f"{each.name} {each.version}": _licence(each) for _, each in sorted(packages.items())}
    rule = "=" * 79
    text = "\n".join([_PREFACE, *(f"{rule}\n{title}\n{rule}\n\n{body.strip()}\n" for title, body in sections.items())])
    path.write_text(text, encoding="utf-8")
    return path


def _required(requirement: Requirement, seen: set[tuple[str, str]]) -> Iterator[Distribution]:
    for extra in ("", *requirement.extras):
        if (requirement.name, extra) not in seen:
            seen.add((requirement.name, extra))
            yield (package := distribution(requirement.name))
            for needed in map(Requirement, package.requires or ()):
                if needed.marker is None or needed.marker.evaluate({"extra": extra}):
                    yield from _required(needed, seen)


def _licence(package: Distribution) -> str:
    """Its licence files, or else what its metadata says."""
    named = [file for file in package.files or () if _LICENCE_FILE.search(str(file))]
    files = [Path(file.locate()) for file in named if file.suffix not in (".py", ".pyc", ".pyi")]
    texts = [file.read_text("utf-8", "replace") for file in files]
    if not texts:
        texts = [text for field in ("License-Expression", "License") for text in package.metadata.get_all(field, [])]
        texts += [each for each in package.metadata.get_all("Classifier", []) if each.startswith("License")]
    if not texts:
        raise SystemExit(f"{package.name} names no licence, so it cannot be bundled.")
    return "\n\n".join(dict.fromkeys(texts))


def _python_licence() -> str:
    folders = (sysconfig.get_path("stdlib"), sys.base_prefix)
    return next(file for folder in folders for file in Path(folder).glob("LICENSE*.txt")).read_text("utf-8")
