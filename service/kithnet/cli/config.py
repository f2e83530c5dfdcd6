"""The command for settings."""

import json
from typing import Annotated

import typer

from kithnet.cli.arguments import AsJson
from kithnet.cli.output import say, say_json, table
from kithnet.control import Control, Json
from kithnet.errors import Invalid
from kithnet.paths import Home


def config(
    words: Annotated[list[str] | None, typer.Argument(metavar="[get KEY | set KEY VALUE]")] = None,
    as_json: AsJson = False,
) -> None:
    """Show or change settings. An empty VALUE restores the default."""
    from kithnet.settings import Config, known_key

    home = Home()
    match words or []:
        case []:
            values, _ = _in_force(home)
            if as_json:
                say_json(values)
            else:
                table(["SETTING", "VALUE"], [[key, _plain(value)] for key, value in values.items()])
        case ["get", key]:
            value = _in_force(home)[0][known_key(key)]
            say_json(value) if as_json else say(_plain(value))
        case ["set", key, value]:
            Config(home).store(key, value)
            values, overridden = _in_force(home)
            key = known_key(key)
            say_json(values[key]) if as_json else say(f"{key} = {_plain(values[key])}")
            if key in overridden:
                note = f"Your value is stored, but KITHNET_{key.upper()} in the environment overrides it."
                say(note, err=as_json, dim=True)
        case _:
            raise Invalid("Expected: kithnet config, kithnet config get KEY, or kithnet config set KEY VALUE")


def _in_force(home: Home) -> tuple[Json, list[str]]:
    """From the hub if it runs, for its environment counts. Settings that stop it can still be mended."""
    from kithnet.settings import Config, overrides

    if control := Control.attach(home):
        with control:
            settings = control.call("settings")
        return settings["values"], settings["from_environment"]
    return Config(home).current.model_dump(mode="json"), list(overrides())


def _plain(value: Json) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
