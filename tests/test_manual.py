"""The manual's tables and first steps against the program."""

import re
import shlex
from pathlib import Path

import pytest

from kithnet.settings import Settings
from kithnet.visible import secret_names
from kithnet_app import panel
from tests.support.repos import repository

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_tools_and_their_arguments_are_as_listed(desk):
    rows = re.findall(r"^\| `(\w+)` \| (?:`([^`]*)`)?", page("tools.md").partition("## ")[0], re.MULTILINE)
    documented = {name: set(filter(None, arguments.split(", "))) for name, arguments in rows}
    schemas = {tool["name"]: tool["inputSchema"] for tool in desk.session().request("tools/list")["result"]["tools"]}
    assert documented == {
        name: {key + "?" * (key not in schema.get("required", [])) for key in schema["properties"]}
        for name, schema in schemas.items()
    }


@pytest.mark.parametrize(("group", "name"), [((), "commands.md"), (("server",), "servers.md"), (("web",), "web.md")])
def test_every_command_is_described(machine, group, name):
    listed = machine("desk").cli(*group, "--help").partition("Commands:")[2]
    commands = re.findall(r"^  (\w+)", listed, re.MULTILINE)
    assert commands
    assert [
        command for command in commands if not re.search(rf"`(kithnet )?({' '.join(group)} )?{command}\b", page(name))
    ] == []


def test_the_settings_and_their_defaults_are_as_listed():
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", page("commands.md").partition("## Settings")[2], re.MULTILINE))
    assert list(rows) == list(Settings.model_fields)
    numbers = {key: value for key, value in Settings().model_dump().items() if type(value) in (int, float)}
    assert {key: float(rows[key]) for key in numbers} == numbers


def test_every_hidden_name_is_listed():
    lists = ("CLUTTER", "PRIVATE_FOLDERS", "SECRETS", "SECRET_PATHS", "EXAMPLES")
    assert {name for each in lists for name in getattr(secret_names, each)} <= set(page("security.md").split())


def test_every_screen_of_the_panel_is_listed():
    rows = re.findall(r"^\| (`.*?`) \|", page("panel.md").partition("## Window")[0], re.MULTILINE)
    assert sorted(re.findall(r"`(.*?)`", "".join(rows))) == sorted(panel.PAGES)


def test_the_first_steps_work_as_written(machine):
    machines = {name: machine(name).start() for name in ("desk", "laptop")}
    repository(machines["desk"].folder / "api", {"orders.py": "total_cents = 0\n"})
    steps = re.findall(r"^    (\w+)\$ +kithnet (.*)", page("getting-started.md"), re.MULTILINE)
    searches = []
    for name, line in steps:
        here = machines[name]
        words = shlex.split(line.replace("~", here.folder.as_posix()), comments=True)
        if words == ["pair"]:
            showing = here.spawn(*words)
            code = re.sub(r"\D", "", showing.stdout.readline())
        elif words[0] == "pair":  # These machines have no discovery.
            here.cli("pair", code, "--host", machines["desk"].call("status")["listen"])
            here.await_link(machines["desk"])
        elif words[0] == "search":
            searches.append(here.cli(*words))
        else:
            here.cli(*words)
    assert ["orders.py:1: total_cents" in found for found in searches] == [True] * 3


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        file = path.parent / target if target else path
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
