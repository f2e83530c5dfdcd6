"""A hub that a login service or a graphical client started, with next to no PATH."""

import shlex

from tests.mesh.hosting import Hosted
from tests.support.machines import script


def test_the_cli_and_a_servers_launcher_are_found_where_the_users_shell_finds_them(machine):
    # Names that no other program has, so that a failure starts nothing of this machine's.
    desk = machine("desk", claude_path="claude-of-this-test", env={"PATH": "/usr/bin:/bin"})
    server = Hosted(desk, "lab")
    (tools := desk.folder / "tools").mkdir()
    (desk.folder / "claude").rename(tools / "claude-of-this-test")
    script(tools / "node-of-this-test", f"exec {shlex.join(server.command)}")
    script(tools / "npx-of-this-test", "exec node-of-this-test")
    (desk.folder / ".profile").write_text('PATH="$HOME/tools:$PATH"\n')

    desk.start().call("add_server", name="lab", command=["npx-of-this-test"])
    session = desk.session(desk.project("api"))
    assert session.call("lab_echo", text="found") == "found"
    assert "echo: found" in session.call("ask_cross_project", project="api", question="found")
