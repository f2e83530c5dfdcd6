"""Settings: `config.toml`, each overridden by `KITHNET_<KEY>` in the hub's environment."""

import os
import re
import socket
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from kithnet.errors import Invalid
from kithnet.files import write_atomically
from kithnet.names import DEFAULT_PORT, DEVICE_NAME, LOCAL, MINE, HostPort, device_name, fold
from kithnet.paths import Home
from kithnet.text import one_line
from kithnet.validation import matching, validated

DEFAULT_LISTEN = f"0.0.0.0:{DEFAULT_PORT}"
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, le=7 * 86400)]


def _capped(most: float) -> AfterValidator:
    """More is not refused, because a stored file may hold it, and must keep opening."""
    return AfterValidator(lambda seconds: min(seconds, float(most)))


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(default_factory=lambda: device_name(socket.gethostname().split(".")[0]))
    listen: str = DEFAULT_LISTEN
    discovery: bool = True
    claude_path: str = ""
    claude_env: tuple[
        Annotated[str, matching(r"[A-Za-z_]\w*", "expected the names of variables, not their values")], ...
    ] = ()
    model: Annotated[str, matching(r"(\w[\w.:/@\[\]-]*)?", "expected a model's name, such as haiku")] = ""
    max_budget_usd: Dollars = 2
    job_budget_usd: Dollars = 10
    daily_budget_usd: Dollars = 10
    own_daily_budget_usd: Dollars = 100
    max_concurrent: int = Field(default=3, ge=1, le=64)
    ask_timeout: Seconds = 600
    job_timeout: Seconds = 3600
    approval_timeout: Seconds = 900
    handle_after: Annotated[Seconds, _capped(45)] = 40
    server_idle: Seconds = 600
    server_start_timeout: Seconds = 120
    server_check: Annotated[Seconds, _capped(15)] = 10
    max_chain: int = Field(default=20, ge=1)
    wakes_per_hour: int = Field(default=60, ge=1)
    wakes_per_day: int = Field(default=300, ge=1)
    summary_url: Annotated[str, matching(r"(https?://\S+)?", "expected an http:// or https:// address")] = ""
    summary_model: str = ""
    summary_key_env: Annotated[str, matching(r"([A-Za-z_]\w*)?", "expected the name of a variable, not its value")] = ""

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        if not re.fullmatch(DEVICE_NAME, name) or fold(name) in (LOCAL, MINE):
            raise ValueError("use up to 64 plain letters, digits, dots and dashes, and not 'local' or 'mine'")
        return name

    @field_validator("listen")
    @classmethod
    def _address(cls, listen: str) -> str:
        return str(HostPort.parse(listen))

    @field_validator("claude_env", mode="before")
    @classmethod
    def _names(cls, names: object) -> object:
        return re.findall(r"[^\s,]+", names) if isinstance(names, str) else names


class Config:
    """The settings in force. `reload` picks up edits, and changes nothing if they are invalid."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._loaded: tuple[str, Settings] | None = None

    @property
    def current(self) -> Settings:
        return self._loaded[1] if self._loaded else self.reload()

    def reload(self) -> Settings:
        text = self._read()
        if self._loaded is None or self._loaded[0] != text:
            stored = self._parse(text)
            validated(Settings, stored, self._home.config, "Correct it there, or with: kithnet config set KEY VALUE")
            merged = {**stored, **overrides()}
            self._loaded = text, validated(Settings, merged, "A KITHNET_ variable in the environment")
        return self._loaded[1]

    def store(self, key: str, value: str) -> None:
        """Write one setting, keeping the file's comments. An empty value restores the default."""
        import tomlkit

        key = known_key(key)
        text = self._read()
        self._parse(text)
        document = tomlkit.parse(text)
        for spelling in [spelling for spelling in document if _key(spelling) == key]:
            if spelling != key or not value:
                del document[spelling]
        if value:
            document[key] = validated(Settings, {key: value}, "Not a valid setting").model_dump(mode="json")[key]
        try:
            self._home.create()
            write_atomically(self._home.config, tomlkit.dumps(document).encode())
        except UnicodeEncodeError as error:
            raise Invalid("The value holds bytes that are not UTF-8 text.") from error
        except OSError as error:
            raise Invalid(f"{self._home.config} cannot be written: {error.strerror}.") from error

    def _read(self) -> str:
        try:
            return Path(self._home.config).read_text("utf-8-sig")
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError as error:
            raise Invalid(f"{self._home.config} is not UTF-8 text.", "Save it again as UTF-8.") from error
        except OSError as error:
            raise Invalid(f"{self._home.config} cannot be read: {error.strerror}.") from error

    def _parse(self, text: str) -> dict[str, Any]:
        try:
            written = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            advice = "Correct it there. Text goes in quotes, and a Windows path in single ones."
            raise Invalid(f"{self._home.config} is not valid TOML: {error}.", advice) from error
        stored = {_key(spelling): value for spelling, value in written.items()}
        if len(stored) < len(written):
            raise Invalid(f"{self._home.config} gives one setting twice, in different spellings.")
        return stored


def overrides() -> dict[str, str]:
    return {key: value for key in Settings.model_fields if (value := os.environ.get(f"KITHNET_{key.upper()}"))}


def known_key(spelling: str) -> str:
    if (key := _key(spelling)) not in Settings.model_fields:
        raise Invalid(f'There is no setting "{one_line(spelling)}".', f"Settings: {', '.join(Settings.model_fields)}")
    return key


def _key(spelling: str) -> str:
    return spelling.lower().replace("-", "_")
