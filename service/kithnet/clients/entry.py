"""The entry that makes a client launch Kithnet's shim."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kithnet.clients.document import SERVER
from kithnet.login.machine import Machine
from kithnet.login.programs import home_arguments, is_program, lasting_path
from kithnet.paths import HOME_VARIABLE, Home

SHIM = "kithnet-mcp"


@dataclass(frozen=True)
class Entry:
    """What a client runs, as it would be run outside any sandbox. `command` is empty for a URL entry."""

    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    # False if the user switched it off in the client.
    enabled: bool = True

    @classmethod
    def for_home(cls, home: Home, machine: Machine) -> "Entry":
        return cls(lasting_path(SHIM, machine), tuple(home_arguments(home)))

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any], launcher: tuple[str, ...]) -> "Entry":
        command, args, env = fields.get("command"), fields.get("args"), fields.get("env")
        words = (command if isinstance(command, str) else "", *map(str, args if isinstance(args, list) else ()))
        if words[: len(launcher)] == launcher != words:
            words = words[len(launcher) :]
        variables = {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}
        enabled = fields.get("disabled") is not True and fields.get("enabled") is not False
        return cls(words[0], words[1:], variables, enabled)

    def fields(self, *, typed: bool = False, launcher: tuple[str, ...] = ()) -> dict[str, Any]:
        words = [*launcher, self.command, *self.args]
        return ({"type": "stdio"} if typed else {}) | {"command": words[0], "args": words[1:]}

    @property
    def home(self) -> str:
        """The folder of the instance that the entry names; empty for the default one."""
        return _split_home(self.args)[0] or self.env.get(HOME_VARIABLE, "")

    def serves(self, home: Home) -> bool:
        """Whether the entry leads to this instance rather than another of the user's."""
        return Home(self.home).folder == home.folder if self.home else home.is_default

    def replacing(self, old: "Entry | None", home: Home) -> "Entry":
        """This entry with the arguments that the user added to the old one."""
        if old is None or not is_program(old.command, SHIM):
            # A wrapper's arguments mean nothing to the shim.
            kept = Entry(self.command, self.args, old.env if old else {})
        elif old.serves(home):
            kept = Entry(self.command, old.args, old.env)
        else:
            kept = Entry(self.command, self.args + _split_home(old.args)[1], old.env)
        # The option outranks a variable that names another instance.
        return kept if kept.serves(home) else Entry(self.command, ("--home", home.folder, *kept.args))


def snippet(home: Home, *, machine: Machine | None = None) -> str:
    """The entry as JSON to paste into the settings of a client that Kithnet does not know."""
    fields = Entry.for_home(home, machine or Machine.current()).fields()
    return json.dumps({"mcpServers": {SERVER: fields}}, indent=2, ensure_ascii=False)


def _split_home(args: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The folder that `--home` names, and the other arguments."""
    for index, word in enumerate(args):
        if word == "--home":
            return "".join(args[index + 1 : index + 2]), args[:index] + args[index + 2 :]
        if word.startswith("--home="):
            return word.removeprefix("--home="), args[:index] + args[index + 1 :]
    return "", args
