"""A process that only passes bytes between its own streams and those of the command that it is given."""

import os
import subprocess
import sys
import threading


def _pass_on(source: int, target: int) -> None:
    while data := os.read(source, 1 << 16):
        os.write(target, data)
    os._exit(0)


if __name__ == "__main__":
    behind = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    threading.Thread(target=_pass_on, args=(behind.stdout.fileno(), 1)).start()
    _pass_on(0, behind.stdin.fileno())
