"""The parsing process. It reads `SIZE LANGUAGE` and a source, writes `SIZE` and JSON, and so on to its input's end."""

import json
import sys
from contextlib import suppress

from kithnet.budget import fitting
from kithnet.code.outline.engine import extract
from kithnet.code.outline.languages import LANGUAGES
from kithnet.code.outline.symbols import Outline

MEMORY_LIMIT = 2 << 30


def main() -> None:
    _limit_resources()
    languages = {language.name: language for language in LANGUAGES}
    while heading := sys.stdin.buffer.readline():
        size, name = heading.decode().rstrip().split(" ", 1)
        reply = json.dumps(_fitted(extract(languages[name], sys.stdin.buffer.read(int(size))))).encode()
        sys.stdout.buffer.write(b"%d\n%b" % (len(reply), reply))
        sys.stdout.buffer.flush()


def _fitted(outline: Outline) -> dict[str, object]:
    symbols = outline.symbols
    kept = fitting(f"{each.line}: {'  ' * each.depth}{each.kind} {each.name}{each.signature}" for each in symbols)
    omitted = len(symbols) - len(kept)
    next_line = symbols[len(kept)].line if omitted else 0
    return {"lines": kept, "omitted": omitted, "has_errors": outline.has_errors, "next_line": next_line}


def _limit_resources() -> None:
    if sys.platform != "win32":
        import resource

        # A core dump would copy the source into the working folder.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Refused on macOS, and where a lower limit is already in force.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))


if __name__ == "__main__":
    main()
