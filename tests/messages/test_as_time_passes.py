"""What the hub does by itself, minutes and weeks later."""

import pytest

from tests.support.mail import address_of, check
from tests.support.skipping import start_skipping
from tests.support.waiting import eventually


@pytest.fixture
def desk(machine):
    return start_skipping(machine("desk"))


def test_two_reminders_follow_a_notice_unless_the_mail_is_read(desk, inbox):
    api, ignored, heeded = desk.project("api"), inbox(), inbox()
    idler, reader = desk.session(api, env=ignored.env), desk.session(api, env=heeded.env)
    for session in (idler, reader):
        desk.call("send_message", to=address_of(session), message="Hello")
    notices = [ignored.next()]
    heeded.next()
    check(reader)
    for minutes, due in ((0.1, False), (0.5, False), (1.2, True), (10, False), (11.5, True), (60, False), (600, False)):
        desk.skip_to(minutes)
        notices += [ignored.next()] if due else []
        assert ignored.notices.empty(), minutes
    assert len(set(notices)) == 3
    assert all("1 unread" in notice for notice in notices)
    assert heeded.notices.empty()


def test_a_session_is_forgotten_after_a_month_away_but_not_for_staying_open(desk):
    api = desk.project("api")
    gone = desk.session(api, env={"KITHNET_SESSION_NAME": "gone"})
    stays = desk.session(api)
    stays.call("set_summary", summary="Still here", name="stays")
    address_of(gone)
    gone.close()
    eventually(lambda: "api/gone" not in stays.call("list_peers"))
    desk.skip_to(29 * 24 * 60)
    assert "session is closed" in stays.call("send_message", to="api/gone", message="Hello")
    desk.skip_to(31 * 24 * 60)
    eventually(lambda: "no session" in str(stays.begin_call("send_message", to="api/gone", message="Hello").result()))
    assert address_of(stays) == "api/stays"
