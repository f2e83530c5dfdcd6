"""What must hold of every installation, whichever way it was made."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import pytest

from kithnet.code.outline.languages import LANGUAGES
from kithnet.control import Control
from kithnet.errors import Unavailable
from tests.support.waiting import PATIENCE, eventually
from tests.web.visitors import Visitor

throwaway = pytest.mark.skipif(
    not os.environ.get("KITHNET_TESTS_THROWAWAY"),
    reason="changes the system; set KITHNET_TESTS_THROWAWAY to allow that",
)
MATH_OVER_HTTP = "from kithnet.demo.math_server import server; server.run('streamable-http', port={})"
CURSOR = '{"mcpServers": {"other": {"command": "other"}}}'


def passes_the_demo(machine):
    demo = machine.spawn("demo")
    said, complaint = demo.communicate(timeout=6 * PATIENCE)
    assert (demo.returncode, "Both devices are gone again" in said) == (0, True), said[-1000:] + complaint


def outlines_every_language(session, project, folder):
    for language in LANGUAGES:
        (folder / (name := f"empty.{language.extensions.split()[0].lstrip('.')}")).write_text("\n")
        session.call("get_file_outline", project=project, path=name)
    (folder / "shop.rs").write_text("fn checkout() {}\n")
    assert "checkout" in session.call("get_file_outline", project=project, path="shop.rs")


def install_cursor(machine):
    (machine.folder / ".cursor").mkdir()
    (machine.folder / ".cursor/mcp.json").write_text(CURSOR)


def cursor_servers(machine):
    return json.loads((machine.folder / ".cursor/mcp.json").read_bytes())["mcpServers"]


def await_version(machine, version):
    """The status of the hub, once it is of this version."""

    def status():
        try:
            if control := Control.attach(machine.home):
                with control:
                    return (found := control.call("status"))["version"] == version and found
        except Unavailable:
            return None

    return eventually(status, 3 * PATIENCE)


def has_what_it_loads_late(machine):
    """Tables, the doctor and the web connector import more when they are first used."""
    assert "api" in machine.cli("projects")
    checks = {check["name"]: check["level"] for check in machine.call("doctor", seconds=PATIENCE)["checks"]}
    assert (checks["Hub"], checks["Git"]) == ("ok", "ok")
    machine.cli("web", "on", "--port", 0, "--url", "https://desk.example")
    with contextlib.closing(Visitor(machine)) as visitor:
        assert not visitor.is_let_in()
        visitor.sign_in(projects=[{"project": "api", "allow": "read"}])
        assert "This is api." in visitor.call("read_file", project="api", path="README.md")
    machine.cli("web", "off")


def hosts_an_http_server(machine, port):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, "-c", MATH_OVER_HTTP.format(port)]) as server:
        try:
            eventually(listening)
            machine.cli("server", "add", "math", "--url", f"http://127.0.0.1:{port}/mcp")
            assert "42" in machine.session().call("math_multiply", a=6, b=7)
            machine.cli("server", "remove", "math")
        finally:
            server.kill()


def lacks_nothing(desk, free_port):
    has_what_it_loads_late(desk)
    hosts_an_http_server(desk, free_port)
    outlines_every_language(desk.session(), "api", desk.folder / "api")
    passes_the_demo(desk)
