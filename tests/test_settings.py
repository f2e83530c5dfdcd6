import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kithnet.errors import Invalid
from kithnet.names import HostPort
from kithnet.paths import Home
from kithnet.settings import Config
from tests.clients.damage import damaged

SAVED = b"""# Mine.
name = 'desk'  # This one.
CLAUDE-ENV = [
  "A", 'B',
]
"max_budget_usd" = 1_0.5
discovery = false
"""


def config_with(folder, content):
    (folder / "config.toml").write_bytes(content)
    return Config(Home(str(folder)))


def test_a_setting_takes_effect_in_a_running_hub_and_keeps_the_files_comments(machine):
    desk = machine("desk").start()
    desk.project("api")
    Path(desk.home.config).write_text("# Mine.\nmodel = 'haiku'  # Cheap.\n")
    assert desk.cli("config", "set", "max_budget_usd", "0.5") == "max_budget_usd = 0.5\n"
    assert desk.cli("ask", "api", "cost 0") == "0.5\n"
    assert "# Mine.\nmodel = 'haiku'  # Cheap.\n" in Path(desk.home.config).read_text()
    desk.cli("config", "set", "max_budget_usd", "")
    assert desk.cli("config", "get", "max_budget_usd") == "2\n"
    assert "KITHNET_NAME in the environment overrides" in desk.cli("config", "set", "name", "other")
    assert desk.json("config")["name"] == "desk"


def test_a_bad_setting_is_named_and_can_be_mended_without_a_hub(machine):
    desk = machine("desk")
    assert "greater than or equal to 1" in desk.cli("config", "set", "max_concurrent", "0", ok=False)
    assert "Settings: name, listen" in desk.cli("config", "get", "colour", ok=False)
    desk.home.create()
    Path(desk.home.config).write_text("max_concurrent = 'many'\n")
    assert "config.toml: max_concurrent" in desk.cli("projects", ok=False)
    desk.cli("config", "set", "max_concurrent", "2")
    assert "no projects" in desk.cli("projects")


@pytest.mark.parametrize(
    "content",
    [
        b"model = 'haiku'\nclaude_env = ['A', 'B']\n",
        b"\xef\xbb\xbfmodel = 'haiku'\r\n# caf\xc3\xa9\r\nclaude_env = 'A, B'",
        b"MODEL = 'haiku'\nClaude-Env = ['A', 'B',]\n\n",
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, content):
    config = config_with(tmp_path, content)
    assert (config.current.model, config.current.claude_env) == ("haiku", ("A", "B"))
    config.store("model", "opus")
    assert config.reload().model == "opus"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("model = 'haiku'".encode("utf-16"), "not UTF-8"),
        (b"name = 'a'\nmodel = haiku\n", "line 2"),
        (b"model = 'a'\nMODEL = 'b'\n", "twice"),
        (b"modle = 'a'\n", "modle: unknown"),
        (b"model = '--help'\n", "model: expected a model's name"),
        (b"claude_env = 'KEY=secret'\n", "names of variables, not their values"),
        pytest.param(b"model = " + b"[" * 10_000, "not valid TOML", id="deep"),
        (b"daily_budget_usd = nan\n", "daily_budget_usd"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_with_the_cause(tmp_path, content, said):
    with pytest.raises(Invalid, match=said):
        config_with(tmp_path, content).reload()


@settings(max_examples=300)
@given(damaged(SAVED), st.text(st.characters(), min_size=1, max_size=5))
def test_a_damaged_file_is_refused_and_left_alone_or_else_edited_in_one_place(tmp_path, content, value):
    config, file = config_with(tmp_path, content), tmp_path / "config.toml"
    try:
        config.store("summary_model", value)
    except Invalid:
        assert file.read_bytes() == content
    else:
        before = tomllib.loads(content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))
        assert tomllib.loads(file.read_text("utf-8")) == before | {"summary_model": value}


def test_a_number_is_shown_as_it_was_set(machine):
    desk = machine("desk")
    assert desk.cli("config", "set", "job_budget_usd", "1234567.5") == "job_budget_usd = 1234567.5\n"
    assert desk.json("config", "set", "job_timeout", "60") == 60


@pytest.mark.parametrize("text", ["::::", "[:]", "[abc]", "a..b", "-", "[1.2.3.4%x]", "host:70000", ""])
def test_what_is_no_address_is_refused(text):
    with pytest.raises(ValueError, match="HOST:PORT"):
        HostPort.parse(text)


def test_an_address_may_name_its_interface():
    assert HostPort.parse("[fe80::1%br-lan]:5") == ("fe80::1%br-lan", 5)


@pytest.mark.parametrize(("key", "most"), [("handle_after", 45), ("server_check", 15)])
def test_a_time_over_its_cap_counts_as_the_cap(tmp_path, key, most):
    config = config_with(tmp_path, f"{key} = 4600".encode())
    assert getattr(config.reload(), key) == most
    config.store(key, "3")
    assert getattr(config.reload(), key) == 3
