"""What holds for the command line as a whole."""

import pty

import pytest

from tests.support.jobs import asked
from tests.support.mock_api import MockApi, tool_use
from tests.support.needs import real_claude
from tests.support.waiting import PATIENCE, eventually


def test_an_empty_folder_name_is_not_taken_for_another_folder(desk):
    api = desk.project("api")
    assert "name is empty" in desk.cli("add", "", cwd=api, ok=False)
    assert "name is empty" in desk.cli("uninstall", "--purge", "--home", "", ok=False)
    assert desk.call("status")["projects"] == 1


@pytest.mark.parametrize("command", [("add", "."), ("server", "add", "db", "--", "true"), ("--home", "mine", "status")])
def test_a_deleted_working_folder_is_explained(machine, command):
    desk = machine("desk", prefix=["/bin/sh", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "sh"])
    assert "current folder no longer exists" in desk.cli(*command, ok=False)


def test_a_home_that_cannot_be_written_is_named(machine):
    desk = machine("desk")
    (desk.folder / "link").symlink_to("unmounted")
    for command in (["stop"], ["config", "set", "model", "haiku"]):
        assert str(desk.folder / "link") in desk.cli("--home", "link", *command, ok=False)


def test_json_is_never_asked_for_in_vain(machine):
    assert "web status --json" in machine("desk").cli("web", "--json", "status", ok=False)


def test_a_jobs_question_takes_only_its_own_answers_and_may_be_answered_elsewhere(machine):
    commands = iter(["touch first", "touch second"])

    def model(request):
        command = next(commands, None)
        return [tool_use("Bash", command=command) if command else {"type": "text", "text": "Done."}]

    def await_question():
        eventually(lambda: "kithnet approve" in running.stderr.readline())

    ours, theirs = pty.openpty()
    with MockApi() as api, open(ours, "wb", buffering=0) as keyboard, open(theirs, "rb") as terminal:
        api.model = model
        desk = machine("desk", claude_path=real_claude(), claude_env=",".join(api.env), env=api.env).start()
        desk.project("api")
        running = desk.spawn("run", "api", "Make two files.", stdin=terminal)
        await_question()
        keyboard.write(b"abort\nno\n")
        await_question()
        desk.call("answer_approval", id=asked(desk)["id"], allow=True)
        keyboard.write(b"y\n")
        diff, said = running.communicate(timeout=PATIENCE)
    assert running.returncode == 0, said
    assert ("b/first" in diff, "b/second" in diff) == (False, True)
    assert desk.call("jobs")["allowed"] == []
