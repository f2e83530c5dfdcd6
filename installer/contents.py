"""What goes into the bundle beyond what PyInstaller finds by itself, and what stays out."""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from kithnet import __version__

# PyInstaller's own form: the name in the bundle, the source, the kind.
Item = tuple[str, str, str]

_OURS = ("kithnet", "kithnet_app")
_GI_NAMESPACES = """
    AppIndicator3 AyatanaAppIndicator3 DBus GIMarshallingTests GLib GLibUnix GLibWin32 GModule GObject Gdk GdkPixbuf Gio
    GioUnix GioWin32 Gtk Pango
"""
# Libraries import these if they happen to be installed.
UNWANTED = [
    *("PyQt5", "PyQt6", "PySide2", "PySide6", "qtpy", "tkinter", "PIL.ImageQt", "PIL.ImageTk", "PIL._avif"),
    *("_pytest", "hypothesis", "mypy", "numpy", "pip", "pkg_resources", "pytest", "setuptools", "_distutils_hack"),
    *("markdown_it", "pygments"),
    *("curses", "doctest", "lib2to3", "pdb", "pydoc_data", "readline", "test", "unittest"),
    # Analysing these only collects GTK, which is the system's. `gi` makes them at run time.
    *(f"gi.repository.{name}" for name in _GI_NAMESPACES.split()),
]
# The others point GTK into the bundle, through variables that children would inherit.
_RUNTIME_HOOKS = ("pyi_rth_inspect", "pyi_rth_pkgutil", "pyi_rth_pywintypes", "pyi_rth_pythoncom")
_GTK_DATA = ("gi_typelibs", "gio_modules", "lib", "share")


def modules() -> list[str]:
    """Those that are started with -m, or imported by a computed name."""
    grammars = [name for name in os.listdir(_site_of("tree_sitter")) if re.fullmatch(r"tree_sitter_\w+", name)]
    # Without a display, PyInstaller cannot import pystray to look into it.
    packages = [*_OURS, "pystray", *(["gi.overrides", "gi.repository"] if sys.platform == "linux" else [])]
    files = [file for package in packages for file in _files_of(package) if file.suffix == ".py"]
    found = (".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files)
    return ["installer.frozen.steps", *sorted(grammars), *found]


def data_files() -> list[tuple[str, str]]:
    """Each with its folder in the bundle."""
    files = [(_site_of(package), file) for package in _OURS for file in _files_of(package)]
    return [(str(site / file), str(file.parent)) for site, file in files if file.suffix not in (".py", ".pyc")]


def without_hooks(scripts: Iterable[Item], *, but: tuple[str, ...] = _RUNTIME_HOOKS) -> list[Item]:
    return [item for item in scripts if item[0] in but or not item[0].startswith("pyi_rth_")]


def without_system_files(items: Iterable[Item]) -> list[Item]:
    """On Linux the package depends on the system's libraries: a bundled GTK would be mixed with the system's WebKit."""
    if sys.platform != "linux":
        return list(items)
    kept = [item for item in items if Path(item[0]).parts[0] not in _GTK_DATA and not _is_system_library(item)]
    names = {name for name, _, _ in kept}
    return [item for item in kept if item[2] != "SYMLINK" or item[1] in names]


def library_folder_name(items: Iterable[Item]) -> str:
    """On Windows each build has its own, so that an upgrade replaces no library that a running shim has loaded."""
    if sys.platform != "win32":
        return "lib"
    digest = hashlib.sha256()
    for _, source, _ in sorted(items):
        digest.update(Path(source).read_bytes())
    return f"lib-{__version__}-{digest.hexdigest()[:8]}"


def _is_system_library(item: Item) -> bool:
    name, source, kind = item
    from_a_wheel = Path(source).is_relative_to(sysconfig.get_path("platlib"))
    return kind == "BINARY" and not from_a_wheel and not name.startswith("libpython")


def _site_of(package: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise SystemExit(f"{package} is not installed.")
    return Path(spec.origin).parents[1]


def _files_of(package: str) -> list[Path]:
    """Relative to the folder that it is installed in."""
    site = _site_of(package.partition(".")[0])
    walk = os.walk(site.joinpath(*package.split(".")))
    return sorted(Path(folder, name).relative_to(site) for folder, _, names in walk for name in names)
