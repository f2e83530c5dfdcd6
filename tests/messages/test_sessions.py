"""Who is listed, under which address, with which summary."""

import json
import os
import re
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from hypothesis import given
from hypothesis import strategies as st

from kithnet.messages.facts import remote_digest
from tests.support.client import Client
from tests.support.mail import address_of, bodies
from tests.support.repos import git, repository, write
from tests.support.waiting import eventually


def listed(session, scope="network"):
    return re.findall(r"^(\S+/\S+) \(", session.call("list_peers", scope=scope), re.MULTILINE)


def opened(machine, folder=None, **options):
    session = machine.session(folder, **options)
    address_of(session)
    return session


def test_scopes_and_broadcasts(machine, desk, laptop):
    attic = machine("attic").start()
    desk.pair(attic, mine=True)
    api = desk.project("api", {"src/a.py": ""})
    git(api, "remote", "add", "origin", "git@example.test:team/api.git")
    git(api, "worktree", "add", "-q", "-b", "side", tree := desk.folder / "side")
    for other in (attic, laptop):
        git(other.project("clone"), "remote", "add", "origin", "https://me:token@example.test/Team/api")
    laptop.share("clone", "desk", "message")
    me, *here = (opened(desk, folder) for folder in (api, api, api / "src", tree, desk.project("web"), None))
    own, theirs = opened(attic, attic.folder / "clone"), opened(laptop, laptop.folder / "clone")
    opened(laptop, laptop.project("private"))

    assert listed(me, "directory") == ["api/2"]
    assert listed(me, "repo") == ["api/2", "api/3", "api/4", "clone/1@attic", "clone/1@laptop"]
    assert listed(me, "machine") == ["_/1", "api/2", "api/3", "api/4", "web/1"]
    assert listed(me) == [*listed(me, "machine"), "clone/1@attic", "clone/1@laptop"]
    assert f"api/4 (test-client, {tree}, side, active " in me.call("list_peers")
    assert str(laptop.folder) not in me.call("list_peers")
    assert "clone/1@attic" in desk.cli("sessions")
    assert listed(theirs) == ["private/1"]

    assert me.call("send_message", scope="repo", message="Repo").count("Message ") == 4
    me.call("send_message", scope="network", message="All")
    assert [bodies(each) for each in (me, here[0], here[3], here[4], own, theirs)] == [
        *([], ["Repo", "All"], ["All"], ["All"], ["Repo", "All"], []),
    ]
    attic.kill()
    assert "Offline, paused or slow: attic" in me.call("list_peers")


def test_an_address_outlasts_a_shim_a_resume_and_the_hub(desk):
    api = desk.project("api")
    first, second = opened(desk, api), opened(desk, api)
    resumable = opened(desk, api, env={"CLAUDE_CODE_SESSION_ID": "one"})
    named = opened(desk, api, env={"KITHNET_SESSION_NAME": "Code reviewer"})
    desk.kill()  # Nobody calls: the idle shims bring a hub back.
    eventually(lambda: os.path.exists(desk.home.endpoint) and desk.spawn("status").wait() == 0)
    assert eventually(lambda: len(desk.call("list_peers")["peers"]) == 4)
    assert list(map(address_of, (named, resumable, second, first))) == ["api/Code-reviewer", "api/3", "api/2", "api/1"]

    for session in (second, resumable, named):
        session.process.kill()
    eventually(lambda: listed(first) == [])
    assert address_of(desk.session(api, env={"CLAUDE_CODE_SESSION_ID": "two"})) == "api/5"
    assert address_of(desk.session(api)) == "api/2"
    for env, address in (
        ({"CLAUDE_CODE_SESSION_ID": "one"}, "3"),
        ({"KITHNET_SESSION_NAME": "code-reviewer"}, "code-reviewer"),
    ):
        command = ["sh", "-c", f"{first.process.args[0]}; true"]  # From another client process.
        resumed = Client(command, cwd=api, env=desk.env | env).shake_hands()
        assert address_of(resumed) == f"api/{address}"
        resumed.close()


def test_a_session_that_is_only_frozen_stays_listed(desk):
    api = desk.project("api")
    sleeper, watcher = opened(desk, api), opened(desk, api)
    os.kill(sleeper.process.pid, signal.SIGSTOP)
    assert listed(watcher) == ["api/1"]
    os.kill(sleeper.process.pid, signal.SIGCONT)


def test_a_session_follows_its_folder_into_a_project(desk):
    folder = write(desk.folder / "notes", {})
    session = opened(desk, folder)
    desk.call("send_message", to="_/1", message="Before")
    desk.call("add", path=str(folder))
    assert eventually(lambda: desk.call("list_peers")["peers"][0]["address"] == "notes/1")
    assert bodies(session) == ["Before"]


def test_the_summary_comes_from_git_until_the_session_sets_one(desk, laptop):
    api = desk.project("api", {"a.py": "", ".gitignore": "hidden.txt"})
    session, mate = opened(desk, api), laptop.session()
    assert desk.json("sessions")[0]["summary"] == "No changes since: First commit"
    write(api, {"a.py": "x", "hidden.txt": "", ".env": ""})
    assert desk.json("sessions")[0]["summary"] == "Editing a.py"
    desk.share("api", "laptop", "message")
    assert "a.py" not in mate.call("list_peers")
    desk.share("api", "laptop", "message,read")
    assert "a.py" in mate.call("list_peers")

    assert session.call("set_summary", summary="Fixing\nthe cart", name="cart") == "Done. You are api/cart."
    assert "named" in opened(desk, api).refusal("set_summary", summary="x", name="CART")
    assert "not just a number" in session.refusal("set_summary", summary="x", name="2")
    desk.restart()
    assert address_of(session) == "api/cart"
    assert {"Fixing the cart"} <= {peer["summary"] for peer in desk.json("sessions")}


def test_the_listing_follows_each_change_to_a_folder_that_had_been_still(desk):
    api = desk.project("api", {"a.py": "1"})
    opened(desk, api)

    def after(change):
        time.sleep(0.1)  # What has only just changed is never taken as known.
        desk.call("list_peers")
        change()
        (peer,) = desk.call("list_peers")["peers"]
        return peer

    assert after(lambda: (api / "a.py").write_text("2"))["summary"] == "Editing a.py"
    assert after(lambda: git(api, "commit", "-qam", "Second"))["summary"] == "No changes since: Second"
    assert after(lambda: (api / "b.py").touch())["summary"] == "Editing b.py"
    assert after(lambda: git(api, "switch", "-qc", "side"))["branch"] == "side"
    assert after(lambda: git(api, "remote", "add", "origin", "host:api"))["remotes"] == [remote_digest("host:api")]


def test_a_model_writes_the_summary_only_when_its_url_is_set(machine):
    asked = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(
                (self.path, self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": "Adding a cart."}}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        desk = machine("desk", env={"OPENAI_API_KEY": "key", "OPENAI_BASE_URL": url}).start()
        opened(desk, write(repository(desk.folder / "api", {}), {"cart.py": "content", ".env": ""}))
        assert desk.json("sessions")[0]["summary"] == "Editing cart.py"
        assert asked == []
        desk.cli("config", "set", "summary_url", url)
        assert eventually(lambda: desk.json("sessions")[0]["summary"] == "Adding a cart.")
        desk.json("sessions")
        server.shutdown()
    ((path, key, body),) = asked
    assert (path, key) == ("/v1/chat/completions", None)
    assert b"cart.py" in body
    assert b".env" not in body


names = st.from_regex(r"[a-z][a-z0-9-]{0,8}", fullmatch=True)


@given(names, names, names)
def test_every_spelling_of_a_remote_is_one_repository(host, team, project):
    spellings = [
        f"git@{host}:{team}/{project}.git",
        f"ssh://git@{host}:2222/{team}/{project}",
        f"https://user:secret@{host.upper()}/{team}/{project}.git/",
    ]
    assert len(set(map(remote_digest, spellings))) == 1
    assert remote_digest(f"git@{host}:{team}/{project}x") != remote_digest(spellings[0])
