"""Sessions that answer everything, that cannot be woken, or whose client gives up on a long call."""

import pytest

from tests.support.mail import address_of, check, next_letter
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def desk(module_machine):
    return module_machine("desk", max_chain=6, handle_after=0.2).start()


def test_two_sessions_that_thank_each_other_are_stopped_and_the_human_is_told_once(desk, inbox):
    sessions, outcomes = {}, []

    def join(name):
        def woken(notice):
            for letter in check(sessions[name]):
                outcomes.append(sessions[name].call("send_message", reply_to=letter.id, message="Thanks!"))

        sessions[name] = desk.session(desk.project(name), env=inbox(woken).env)
        return address_of(sessions[name])

    join("a")
    sessions["a"].call("send_message", to=join("b"), message="Done.")
    eventually(lambda: any(": held" in outcome for outcome in outcomes))
    assert sorted(": held" in outcome for outcome in outcomes) == [False] * 5 + [True]
    assert len(desk.activity(kind="attention", operation="release")) == 1


def test_a_sender_is_shown_which_sessions_must_poll(desk, inbox):
    api = desk.project("api")
    polling, waking, sender = desk.session(api), desk.session(api, env=inbox().env), desk.session(api)
    for session, label, state in ((polling, "must poll", "queued"), (waking, "can be woken", "notified")):
        address = address_of(session)
        (line,) = (line for line in sender.call("list_peers").splitlines() if line.startswith(f"{address} "))
        assert label in line
        assert f": {state};" in sender.call("send_message", to=address, message="Hello")
        assert next_letter(session).body == "Hello"


def test_a_wait_for_mail_ends_before_a_client_would_give_up(desk):
    assert "No unread messages" in desk.session().call("check_messages", wait_seconds=999)
