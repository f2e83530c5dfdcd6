"""The names of projects and devices, and network addresses as people type them."""

import ipaddress
import itertools
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple, Self

DEFAULT_PORT = 47474
PROJECT_NAME = r"^\w[\w.-]{0,63}$"
# ASCII only, so that no device can pass for another with look-alike letters.
DEVICE_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
LOCAL, MINE = "local", "mine"
_STEM_LENGTH = 56  # Leaves room for the suffix that makes a name distinct.


def composed(name: str) -> str:
    """With each accented letter as one character. macOS often stores it as two."""
    return unicodedata.normalize("NFC", name)


def fold(name: str) -> str:
    """The form in which names are compared: letter case and the spelling of accents do not count."""
    return name.lower() if name.isascii() else composed(name.casefold())


def project_name(folder_name: str) -> str:
    words = re.sub(r"[^\w.-]+", "-", composed(folder_name))
    return words.strip(".-")[:_STEM_LENGTH] or "project"


def device_name(claimed: str) -> str:
    plain = unicodedata.normalize("NFKD", claimed).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w.-]+", "-", plain).strip("_.-")[:_STEM_LENGTH] or "device"


def distinct(name: str, taken: Iterable[str]) -> str:
    folded = set(map(fold, taken))
    numbered = (f"{name[:_STEM_LENGTH]}-{number}" for number in itertools.count(2))
    return next(choice for choice in itertools.chain([name], numbered) if fold(choice) not in folded)


class HostPort(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `host`, `host:port`, `[v6]:port` or a bare IPv6 address."""
        text = text.strip()
        bracketed = f"[{text}]" if text.count(":") > 1 and not text.startswith("[") else text
        match = re.fullmatch(r"(?:\[([^\]]+)\]|(\w[\w-]*(?:\.[\w-]+)*\.?))(?::(\d{1,5}))?", bracketed, re.ASCII)
        if not match or int(match[3] or 0) > 65535 or (match[1] and not is_ip_address(match[1])):
            raise ValueError(f"expected HOST or HOST:PORT, such as 192.168.1.20:{DEFAULT_PORT}")
        return cls(match[1] or match[2], int(match[3] or DEFAULT_PORT))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return re.fullmatch(r"[^%]+(%[\w.-]+)?", host, re.ASCII) is not None
