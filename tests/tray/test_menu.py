"""The real tray, used through its menu as a desktop would."""

import contextlib
import json
import re
import signal
import socket
import sys
import time

import pytest

from kithnet.errors import KithnetError
from kithnet_app.tray.picture import Look
from tests.support import jobs
from tests.support.repos import repository
from tests.support.waiting import eventually
from tests.tray.conftest import await_panel, launch
from tests.web.visitors import Visitor


@pytest.fixture
def desk(seat):
    desk = seat("desk")
    launch(desk)
    return desk


def show_code(desk, whose):
    desk.bar.click("Pair a device", f"Show a code for {whose}")
    code = re.sub(r"\D", "", desk.bar.find("Pairing code").label)
    return {"code": code, "host": desk.bar.find("Pairing code", "Address").label.split()[1]}


def test_the_menu_pairs_two_devices_and_then_follows_the_link(desk, machine):
    bar, laptop = desk.bar, machine("laptop").start()
    bar.await_look(Look.IDLE)
    cancelled = show_code(desk, "someone else")
    bar.click("Pairing code", "Cancel")
    eventually(lambda: bar.find("Pair a device", "Show a code").enabled)
    with pytest.raises(KithnetError):
        laptop.call("enter_code", **cancelled)

    invitation = show_code(desk, "my own")
    bar.told(f"Pairing code: {invitation['code'][:3]} {invitation['code'][3:]}")
    laptop.call("enter_code", **invitation, mine=True)
    bar.find("● laptop (mine, online)")
    assert "can read and ask" in bar.told("Paired with laptop").body
    assert not any(each.title == "Not paired" for each in bar.notifications)
    bar.await_look(Look.LINKED)
    eventually(lambda: not bar.lines("Pairing code"))

    # Idle, and then with calls that change nothing in the menu.
    desk.project("api")
    bar.find("Projects", "api")
    session = laptop.session()
    session.call("read_file", project="api@desk", path="README.md")
    redraws = bar.redraws()
    time.sleep(3)
    session.call("read_file", project="api@desk", path="README.md")
    time.sleep(0.3)
    assert redraws.empty()

    laptop.kill()
    bar.find("○ laptop (mine, offline)")
    bar.await_look(Look.IDLE)
    assert not redraws.empty()
    bar.click("Pair a device", "Enter a code")
    await_panel(desk, "pair/enter")


def test_a_job_is_approved_or_denied_with_all_of_its_text_in_view(desk, tmp_path):
    bar, asker = desk.bar, "web@local asks to start a job in api"
    desk.project("api")
    session = desk.session(desk.project("web"))
    job = jobs.start(session, prompt := "rename <b>old_name</b> && __init__")
    assert bar.find(asker, "│").label == f"│ {prompt}"
    bar.await_look(Look.NEEDS_YOU)
    assert bar.told("Approval needed in api").body == "web@local asks to start a job"
    bar.click(asker, "Approve")
    assert prompt in jobs.ended(session, job)["output"]

    job = jobs.start(session, "harmless " * 60 + "and then delete everything")
    bar.find(asker, "Review in the panel")
    assert "Approve" not in bar.labels(asker)
    bar.click(asker, "Deny")
    assert "echo" not in (jobs.ended(session, job)["output"] or "")
    eventually(lambda: not bar.lines(asker))

    question = session.begin_call("ask_cross_project", project="api", question=f"hold {tmp_path / 'held'}")
    bar.await_look(Look.WORKING)
    eventually((tmp_path / "held").exists)
    (tmp_path / "held").unlink()
    question.result()
    bar.await_look(Look.IDLE)


def test_a_wanted_project_is_told_once_and_added_from_the_menu(desk):
    bar, session = desk.bar, desk.session(desk.project("web"))
    desk.session(repository(desk.folder / "my_api", {"a.txt": "A\n"})).call("list_projects")
    bar.find("Projects", "Add my_api")
    for _ in range(3):
        assert "has not been added" in session.refusal("read_file", project="my_api", path="a.txt")
    bar.told("Add my_api to Kithnet?")
    bar.click("Add my_api to Kithnet?", "Add my_api")
    bar.find("Projects", "my_api")
    assert "A" in session.call("read_file", project="my_api", path="a.txt")
    assert len(desk.activity(kind="attention")) == len(bar.notifications) == 1
    bar.await_look(Look.IDLE)

    session.call("submit_task", project="my_api", title='<a href="x">Fix</a> & {detail}', description="Soon")
    told = bar.told("New task in my_api")
    assert told.body == 'From web@local: &lt;a href="x"&gt;Fix&lt;/a&gt; &amp; {detail}'
    assert bar.find("New task", "From").label == 'From web@local: <a href="x">Fix</a> & {detail}'
    bar.click_notification(told)
    await_panel(desk, "tasks")
    eventually(lambda: not bar.lines("New task"))


def test_held_messages_go_on_from_the_menu_and_what_is_dealt_with_elsewhere_leaves_it(seat, inbox):
    desk, socket = seat("desk", env={"KITHNET_WAKES_PER_HOUR": "1"}), inbox()
    launch(desk)
    receiver = desk.session(desk.project("api"), env=socket.env)
    sender = desk.session(desk.project("web"))

    def send():
        receiver.call("check_messages")
        sender.call("send_message", to="api/1", message="Again")

    send()
    send()
    desk.bar.told("Messages for api/1 are held")
    desk.bar.click("Messages for api/1 are held", "Let the messages go on")
    eventually(lambda: socket.notices.qsize() == 2)
    desk.bar.await_look(Look.IDLE)

    send()
    desk.bar.find("Messages for api/1 are held")
    receiver.call("check_messages")
    desk.bar.await_look(Look.IDLE)
    send()
    desk.bar.find("Messages for api/1 are held")
    desk.call("release")
    desk.bar.await_look(Look.IDLE)

    sender.call("send_message", to="_/owner", message="Done")
    desk.bar.find("Message for _/owner")
    desk.call("check_messages")
    desk.bar.await_look(Look.IDLE)


def test_offered_tools_need_you_until_they_are_accepted_or_withdrawn(desk, machine):
    laptop = machine("laptop").start()
    desk.pair(laptop)

    def offer(name):
        laptop.call("add_server", name=name, command=[sys.executable, "-m", "kithnet.demo.math_server"])
        laptop.call("share_server", server=name, caller="desk")
        desk.bar.find("New tools on laptop", f"laptop offers new tools of the server {name}")

    offer("wanted")
    desk.cli("server", "accept", "wanted@laptop", "--yes")
    desk.bar.await_look(Look.LINKED)
    offer("unwanted")
    laptop.call("unshare_server", server="unwanted", caller="desk")
    desk.bar.await_look(Look.LINKED)


def test_a_login_service_that_this_start_installs_is_ticked(seat):
    desk = seat("desk", login="wanted")
    launch(desk)
    eventually(lambda: desk.bar.find("Start at login").checked)
    assert desk.call("login_service")["services"]


def test_first_run_then_pause_login_and_removal_from_clients(seat):
    desk = seat("desk", login=None)
    (cursor := desk.folder / ".cursor/mcp.json").parent.mkdir()
    cursor.write_text('{"mcpServers": {}}')
    bar, autostart = desk.bar, desk.folder / ".config/autostart/kithnet.desktop"
    launch(desk)
    await_panel(desk, "welcome")
    assert "kithnet" in json.loads(cursor.read_text())["mcpServers"]

    bar.click("Pause")
    bar.await_look(Look.PAUSED)
    assert desk.call("status")["paused"]
    assert bar.find("Pause").checked
    desk.call("pause", paused=False)
    eventually(lambda: not bar.find("Pause").checked)

    assert autostart.exists()
    assert bar.find("Start at login").checked
    bar.click("Start at login")
    eventually(lambda: not autostart.exists() and not bar.find("Start at login").checked)
    desk.call("switch_login_service", on=True)
    eventually(lambda: bar.find("Start at login").checked)

    bar.click("Remove from my AI clients", "Remove from all")
    assert "Restart Cursor" in bar.told("Removed from Cursor").body
    assert "kithnet" not in cursor.read_text()


def test_a_web_request_needs_you_only_while_it_waits_and_a_lost_port_is_a_fault(desk):
    port = desk.call("web_on", port=0)["port"]
    with contextlib.closing(Visitor(desk)) as client:
        client.register()
        client.authorize()
    desk.bar.await_look(Look.NEEDS_YOU)
    desk.call("web_deny")
    desk.bar.await_look(Look.IDLE)

    desk.kill(signal.SIGTERM)
    with socket.create_server(("127.0.0.1", port)):
        launch(desk)
        desk.bar.find("Cannot serve web clients")
