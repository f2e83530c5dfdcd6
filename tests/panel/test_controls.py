"""Controls that need a machine set up for them."""

import shlex
import sys

import pytest
from playwright.sync_api import expect

from tests.panel.driving import Panel
from tests.panel.scene import EXAMPLES
from tests.support import jobs
from tests.support.machines import script
from tests.support.waiting import eventually
from tests.web import stand_in_cloudflared


@pytest.fixture(scope="module")
def desk(module_machine, tmp_path_factory):
    programs = tmp_path_factory.mktemp("bin")
    script(programs / "cloudflared", f'exec {shlex.join([sys.executable, "-IS", stand_in_cloudflared.__file__])} "$@"')
    env = {"PATH": f"{programs}:/usr/bin:/bin", "WAYLAND_DISPLAY": "none", "BROWSER": "true"}
    return module_machine("desk", env=env, wakes_per_hour=1).start()


@pytest.fixture(scope="module")
def panel(browser, desk):
    panel = Panel(browser, desk, reduced_motion="reduce", permissions=["clipboard-read", "clipboard-write"])
    yield panel
    panel.close()


def test_a_padded_prompt_gives_its_size_and_hides_nothing(panel, desk):
    desk.project("notes")
    prompt = "Delete\u202e it\U000e0041" + "\n" * 200 + "x" * 2000
    jobs.start(desk.session(desk.project("web")), prompt, "notes")
    panel.go("jobs")
    card = panel.main.locator(".approval")
    assert card.locator("pre").text_content() == "Delete\\u202e it\\u{e0041}" + "\n" * 200 + "x" * 2000
    expect(card).to_contain_text("This request has 201 lines")
    assert card.evaluate("card => card.scrollWidth <= card.clientWidth")
    panel.press("Deny")
    expect(card).to_have_count(0)


def test_a_command_shows_every_character_in_the_order_that_a_shell_reads_them(panel):
    shown = panel.tab.evaluate(
        """async (command) => {
          const element = document.body.appendChild((await import("/parts/approvals.js")).commandText(command, ""));
          const found = [element.innerText, getComputedStyle(element).unicodeBidi];
          element.remove();
          return found;
        }""",
        "ls\u00a0#\u200f a\\\r\nrm b\u200d",
    )
    assert shown == ["ls\\u00a0#\\u200f a\\\\u000d\nrm b\\u200d", "bidi-override"]


def test_a_tunnel_is_started_copied_and_changed_from_what_it_is(panel, desk):
    panel.go("web")
    panel.press("Turn on…")
    panel.field("Local port").fill("0")
    panel.submit("Turn on")
    panel.shows("Tunnel up")
    panel.press("Copy the address")
    panel.shows("Copied the address.")
    assert panel.tab.evaluate("navigator.clipboard.readText()") == desk.call("web_status")["url"]

    panel.press("Change…")
    panel.dialog.get_by_label("A named Cloudflare tunnel").check()
    panel.field("Tunnel name").fill("unknown")
    panel.field("Its public address").fill("https://desk.example.com")
    panel.press("Save")
    expect(panel.dialog.get_by_role("alert")).to_contain_text("unknown")
    panel.field("Tunnel name").fill("home")
    panel.submit("Save")
    panel.shows("By the tunnel home.")
    panel.press("Change…")
    expect(panel.field("Tunnel name")).to_have_value("home")
    expect(panel.field("Its public address")).to_have_value("https://desk.example.com")
    panel.dialog.get_by_label("Only this machine").check()
    panel.submit("Save")
    panel.shows("This machine only")
    panel.press("Change…")
    panel.submit("Save")
    assert not desk.call("web_status")["public"]


def test_start_at_login_is_switched_on_and_off(panel, desk):
    def enabled():
        return any(each["enabled"] for each in desk.call("login_service")["services"])

    panel.go("settings")
    switch = panel.main.get_by_role("switch", name="Start at login")
    switch.click()
    eventually(enabled)
    panel.go("settings")
    expect(switch).to_be_checked()
    switch.click()
    eventually(lambda: not enabled())


def test_copies_of_a_server_are_grouped_and_parted(panel, desk, machine):
    laptop = machine("laptop").start()
    desk.pair(laptop, mine=True)
    for each in (desk, laptop):
        each.call("add_server", name="math", command=[sys.executable, str(EXAMPLES / "math_server.py")])
    laptop.call("share_server", server="math", caller="desk")
    panel.go("servers")
    panel.press("Fail over…")
    panel.dialog.get_by_role("checkbox").first.check()
    panel.dialog.get_by_role("checkbox").last.check()
    panel.submit("Save")
    expect(panel.main.get_by_text("Fails over")).to_have_count(2)
    panel.press("Fail over…")
    panel.dialog.get_by_role("checkbox").first.uncheck()
    panel.dialog.get_by_role("checkbox").last.uncheck()
    panel.submit("Save")
    panel.lacks("Fails over")


def test_held_messages_are_released(panel, desk, inbox):
    socket = inbox()
    receiver, sender = desk.session(desk.project("api"), env=socket.env), desk.session()
    receiver.call("set_summary", summary="Listening", name="main")
    sender.call("send_message", to="api/main", message="One")
    assert "1 unread" in socket.next()
    receiver.call("check_messages")
    assert ": held" in sender.call("send_message", to="api/main", message="Two")
    panel.go("sessions")
    panel.shows("1 message is held")
    panel.press("Release")
    panel.lacks("is held")
    assert "1 unread" in socket.next()


def test_advice_for_the_command_line_comes_with_a_link_to_its_screen(panel):
    panel.go("doctor")
    discovery = panel.main.locator(".row", has_text="kithnet config set discovery true")
    discovery.get_by_role("link", name="Open Settings").click()
    panel.shows("Find devices nearby")
