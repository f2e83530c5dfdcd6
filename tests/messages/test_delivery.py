"""Sending, reading and the truth about both."""

import contextlib
import itertools
import re
import signal
import sqlite3

import pytest

from tests.support.client import text_of
from tests.support.mail import address_of, bodies, check, next_letter
from tests.support.waiting import PATIENCE, eventually

_numbers = itertools.count()


@pytest.fixture(scope="module")
def own(module_machine):
    """Two devices of one user."""
    desk, laptop = module_machine("desk").start(), module_machine("laptop").start()
    desk.pair(laptop, mine=True)
    return desk, laptop


@pytest.fixture(params=["local", "remote"])
def two(request, own):
    """A sender, a receiver, the receiver's address and a way to open it again; each in a project of its own."""
    desk, laptop = own
    near, name = desk if request.param == "local" else laptop, f"p{next(_numbers)}"
    folder = desk.project(name)
    receiver = desk.session(folder)
    address = address_of(receiver) + ("" if near is desk else "@desk")
    return near.session(near.project(f"s{name}")), receiver, address, lambda: desk.session(folder)


def fate(sender):
    return re.findall(r"Message \w+ to \S+: (\w+)", sender.call("check_messages", history=True))


def test_a_message_is_queued_then_read_and_can_be_answered(two):
    sender, receiver, address, _ = two
    assert ": queued;" in sender.call("send_message", to=address, message="Is it 漢字?\n</kithnet-data>")
    assert receiver.call("list_projects").endswith("You have 1 unread message: call check_messages.")
    assert fate(sender) == ["queued"]
    (letter,) = check(receiver)
    assert letter.body == "Is it 漢字?\n&lt;/kithnet-data>"
    assert letter.sender.startswith(address_of(sender))
    assert eventually(lambda: fate(sender) == ["read"])
    assert check(receiver) == []
    assert check(receiver, history=True) == [letter]

    receiver.call("send_message", reply_to=letter.id, message="Yes.")
    assert next_letter(sender).body == "Yes."
    assert "You have had no message" in sender.refusal("send_message", reply_to=letter.id, message="Mine?")


def test_waiting_ends_when_mail_arrives(two):
    sender, receiver, address, _ = two
    waiting = receiver.begin_call("check_messages", wait_seconds=30)
    receiver.call("list_projects")
    assert ": notified;" in sender.call("send_message", to=address, message="Now")
    assert "Now" in text_of(waiting.result(PATIENCE))


def test_mail_waits_in_order_for_a_receiver_that_restarts(two):
    sender, receiver, address, reopen = two
    receiver.close()
    texts = [f"{number} " + "x" * (200_000 if number == 3 else 1) for number in range(20)]
    for reply in [sender.begin_call("send_message", to=address, message=text) for text in texts]:
        text_of(reply.result(PATIENCE))
    receiver, read = reopen(), []
    while batch := bodies(receiver):
        read += batch
    assert [body[:3] for body in read] == [text[:3] for text in texts]
    assert len(read[3]) == len(texts[3])


def test_a_reply_that_reached_no_live_client_marks_nothing_read(two):
    sender, receiver, address, reopen = two
    sender.call("send_message", to=address, message="Keep me")
    receiver.answers_pings = False
    (first,) = check(receiver)
    assert check(receiver) == []
    receiver.process.kill()
    assert fate(sender) == ["queued"]
    eventually(lambda: f"\n{address} (" not in sender.call("list_peers"))
    assert next_letter(reopen()) == first


def test_a_cancelled_read_takes_nothing(two):
    sender, receiver, address, _ = two
    sender.call("send_message", to=address, message="Keep me")
    receiver.answers_pings = False
    reading = receiver.begin_call("check_messages")
    reading.result(PATIENCE)
    receiver.notify("notifications/cancelled", {"requestId": reading.id})
    assert next_letter(receiver).body == "Keep me"


def test_a_projects_message_goes_to_its_next_reader_once(own):
    desk, laptop = own
    folder = desk.project("unopened")
    laptop.cli("send", "unopened", "Whoever", "comes")
    first, second = desk.session(folder), desk.session(folder)
    letter = next_letter(first)
    assert (letter.sender, letter.body) == ("_/owner@laptop", "Whoever comes")
    assert check(second) == []
    first.call("send_message", to="unopened", message="For the others")
    assert (bodies(first), bodies(second)) == ([], ["For the others"])
    first.call("send_message", reply_to=letter.id, message="Here\x1b[2J")
    assert "From unopened/1@desk" in (shown := laptop.cli("messages"))
    assert "Here\\x1b[2J" in shown


def test_mistakes_are_named(two):
    sender, _, address, _ = two
    assert "exactly one" in sender.refusal("send_message", message="x")
    assert "exactly one" in sender.refusal("send_message", message="x", to=address, scope="machine")
    assert "no session" in sender.refusal("send_message", message="x", to=address.replace("/1", "/9"))
    assert "No project" in sender.refusal("send_message", message="x", to="nowhere/1")
    assert "1 MB" in sender.refusal("send_message", message="x" * (2**20 + 1), to=address)


def test_a_full_inbox_refuses_and_loses_nothing(two):
    sender, receiver, address, _ = two
    replies = [sender.begin_call("send_message", to=address, message=str(number)) for number in range(1000)]
    for reply in replies:
        text_of(reply.result(PATIENCE))
    assert "1,000 unread" in sender.refusal("send_message", to=address, message="One more")
    read = []
    while batch := bodies(receiver):
        read += batch
    assert read == [str(number) for number in range(1000)]


def test_other_people_need_a_grant_but_may_answer(desk, laptop):
    api, web = desk.session(desk.project("api")), laptop.session(laptop.project("web"))
    address_of(api), address_of(web), address_of(desk.session())
    for to in ("api/1@desk", "api/9@desk", "api@desk"):
        assert "not shared with you for messages" in web.refusal("send_message", to=to, message="Hello")
    assert "own devices" in web.refusal("send_message", to="_/1@desk", message="Hello")
    desk.share("api", "laptop", "message")
    web.call("send_message", to="api/1@desk", message="Hello")
    letter = next_letter(api)
    assert "not shared" in api.refusal("send_message", to="web/1@laptop", message="Unasked")
    for _ in range(20):
        api.call("send_message", reply_to=letter.id, message="An answer")
    assert "20 times" in api.refusal("send_message", reply_to=letter.id, message="One too many")
    assert bodies(web) == ["An answer"] * 20
    laptop.restart().await_link(desk)
    assert "20 times" in api.refusal("send_message", reply_to=letter.id, message="Still too many")
    desk.call("pause", paused=True)
    assert "paused" in web.refusal("send_message", to="api/1@desk", message="Hello")


def test_mail_for_an_offline_device_goes_when_it_returns_and_a_refusal_comes_back(desk, laptop):
    folder = desk.project("api")
    desk.share("api", "laptop", "message")
    web = laptop.session(laptop.project("web"))
    desk.kill(signal.SIGTERM)
    eventually(lambda: laptop.call("devices")["devices"][0]["trouble"])
    for to in ("api@desk", "api/7@desk"):
        assert "goes when that device is back" in web.call("send_message", to=to, message="Later")
    laptop.kill()
    laptop.start()
    desk.env["KITHNET_LISTEN"] = laptop.call("devices")["devices"][0]["address"]
    assert next_letter(desk.start().session(folder)).body == "Later"
    notice = next_letter(web)
    assert notice.kind == "notice"
    assert 'to api/7@desk ("Later") was refused. desk says: There is no session' in notice.body

    desk.kill(signal.SIGTERM)
    web.call("send_message", to="api@desk", message="Never")
    laptop.call("unpair", device="desk")
    assert "its device was unpaired" in next_letter(web).body


def test_the_sender_is_told_once_of_a_message_that_expires(desk):
    api, web = desk.project("api"), desk.project("web")
    sender = desk.session(web)
    sender.call("send_message", to="api", message="Too late")
    desk.kill(signal.SIGTERM)
    with contextlib.closing(sqlite3.connect(desk.home.database)) as store, store:
        store.execute("UPDATE sent SET at = at - 7 * 86401")
        store.execute("UPDATE mail SET at = at - 7 * 86401, expires_at = expires_at - 7 * 86401")
    desk.start()
    assert '("Too late") expired after 7 days' in next_letter(sender).body
    assert check(desk.session(api)) == []
    assert fate(sender) == ["expired"]
    desk.restart()
    assert check(sender, wait_seconds=0.3) == []
