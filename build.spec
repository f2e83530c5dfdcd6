"""PyInstaller's recipe: one folder with the app, the command line and the shim. `python -m installer` runs it."""

import sys

sys.path.insert(0, SPECPATH)

from installer import contents
from installer.layout import ASSETS, INSTALLER, LICENCES, ROOT, work_folder
from installer.licences import write_licences
from installer.macos import bundle
from kithnet import __version__

MACOS, WINDOWS = sys.platform == "darwin", sys.platform == "win32"
work = work_folder(sys.platform)
work.mkdir(parents=True, exist_ok=True)
icon = str(ASSETS / "kithnet.icns") if MACOS else str(ASSETS / "kithnet.ico") if WINDOWS else None


def analyse(entry, **options):
    # No archive: a process that outlives an upgrade would read its next module from the new program's, at the old
    # offset. The three programs also share one copy of each module this way.
    script = INSTALLER / "frozen" / entry
    return Analysis([str(script)], pathex=[str(ROOT)], excludes=contents.UNWANTED, noarchive=True, **options)


app = analyse(
    "app.py",
    hiddenimports=contents.modules(),
    datas=[
        *contents.data_files(),
        (str(ROOT / "LICENSE"), "."),
        (str(write_licences(work / LICENCES)), "."),
    ],
)
shim = analyse("shim.py")
by_name = {item[0]: item for each in (shim, app) for item in each.binaries + each.datas}
files = contents.without_system_files(by_name.values())
libraries = contents.library_folder_name(files)


def program(name, analysis, scripts, *, console):
    if WINDOWS:
        from installer.windows.version import version_resource

    return EXE(
        PYZ(analysis.pure, name=f"{workpath}/{name}.pyz"),
        scripts,
        name=name,
        exclude_binaries=True,
        contents_directory=libraries,
        console=console,
        icon=icon,
        upx=False,
        version=version_resource(name) if WINDOWS else None,
        **(bundle.signing() if MACOS else {}),
    )


app_scripts = contents.without_hooks(app.scripts)
programs = [
    # On macOS a windowed program still has its streams, so the app and the command are one program to the keychain.
    program("kithnet", app, app_scripts, console=not MACOS),
    program("kithnet-mcp", shim, contents.without_hooks(shim.scripts, but=()), console=True),
]
if WINDOWS:
    programs.append(program("kithnetw", app, app_scripts, console=False))
folder = COLLECT(*programs, files, name="bundle", upx=False)
if MACOS:
    BUNDLE(
        folder,
        name=bundle.NAME,
        icon=icon,
        bundle_identifier=bundle.IDENTIFIER,
        version=__version__,
        info_plist=bundle.info(__version__),
    )
