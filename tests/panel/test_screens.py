"""Each screen, on one busy set of machines."""

import re
import shlex
import sys

import pytest
from playwright.sync_api import expect

from kithnet.errors import Refused
from kithnet_app.panel import PAGES
from tests.panel.driving import Panel
from tests.panel.scene import EXAMPLES, stage
from tests.support.needs import npm_package
from tests.support.repos import write
from tests.support.waiting import eventually
from tests.web.visitors import Visitor, code_on, query_of

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
SETTLED = {"pair": "Good for one try", "doctor": "In order"}


@pytest.fixture(scope="module")
def machines(module_machine):
    return stage(module_machine)


@pytest.fixture(scope="module")
def desk(machines):
    return machines["desk"]


@pytest.fixture(scope="module")
def panel(browser, desk):
    panel = Panel(browser, desk, reduced_motion="reduce")
    yield panel
    panel.close()


def violations(panel):
    found = []
    for theme in ("light", "dark"):
        panel.tab.emulate_media(color_scheme=theme)
        report = panel.tab.evaluate("axe.run({resultTypes: ['violations']})")
        found += [(theme, each["id"], node["html"]) for each in report["violations"] for node in each["nodes"]]
    return found


def test_every_screen_and_the_main_dialogs_pass_axe_in_both_themes(panel):
    panel.tab.evaluate((npm_package("axe-core@4.11.0") / "axe-core/axe.min.js").read_text())
    found = {}
    for page in PAGES:
        panel.go(page)
        if page in SETTLED:
            panel.shows(SETTLED[page])
        found[page] = violations(panel)
    for page, opener, sign in (
        ("sharing", "api for studio", "Start from"),
        ("sharing", r"What can it see\? studio", "dump.sql"),
        ("servers", "Add a server", "Values go in the keychain."),
    ):
        panel.go(page)
        panel.press(re.compile(opener))
        panel.shows(sign)
        found[opener] = violations(panel)
    assert {where: problems for where, problems in found.items() if problems} == {}


def test_a_grant_can_be_changed_by_keyboard_alone_and_focus_comes_back(panel, desk):
    panel.go("sharing")
    cell = panel.main.get_by_role("button", name=re.compile("infra for studio"))
    while not cell.evaluate("cell => cell === document.activeElement"):
        panel.tab.keyboard.press("Tab")
    for key in ("Enter", "Enter", "Tab", "Tab", "Tab", "Enter"):  # Open; the first preset; on to a switch; submit.
        panel.tab.keyboard.press(key)
    expect(cell).to_have_accessible_name("Shared. infra for studio: Ask")
    expect(cell).to_be_focused()
    assert desk.call("access", callers=["studio"])["projects"]["infra"][0]["allow"] == ["ask"]


def test_mail_is_read_without_being_marked_and_others_markup_stays_text(panel, machines, desk):
    session = desk.session(desk.folder / "infra")
    session.call("set_summary", summary=MARKUP, name="deploy")
    machines["laptop"].call("send_message", to="infra/deploy@desk", message=f"{MARKUP}\u202e")
    panel.go("sessions")
    panel.press(re.compile("^infra.deploy"))
    panel.shows(f"{MARKUP}\\u202e")
    panel.field("Write to infra/deploy").fill("How is it going?")
    panel.tab.keyboard.press("Enter")
    expect(panel.main.locator(".bubble.yours")).to_contain_text("not read yet")

    mail = session.call("check_messages")
    assert MARKUP in mail
    expect(panel.main.locator(".bubble.yours")).not_to_contain_text("not read yet")
    session.call("send_message", reply_to=re.search(r"owner, message (\w+)", mail)[1], message="Nearly done.")
    panel.press(re.compile("^Your messages.*1 unread"))
    panel.shows("Nearly done.")
    eventually(lambda: desk.call("unread")["sessions"]["_/owner"] == 0)
    for page in ("sessions", "overview"):
        panel.go(page)
        panel.shows(MARKUP)
        expect(panel.main.locator("img, b")).to_have_count(0)


def test_a_session_that_opens_on_another_device_appears_by_itself(panel, machines):
    panel.go("overview")
    laptop = machines["laptop"]
    laptop.session(laptop.folder / "design-system").call("set_summary", summary="Recolouring the buttons")
    panel.shows("Recolouring the buttons")


def test_a_task_is_filed_and_moved(panel, desk):
    panel.go("tasks")
    panel.press("New task")
    panel.field("Project").select_option("infra")
    panel.field("Title").fill(MARKUP)
    panel.field("Description").fill("Before Friday.")
    panel.submit("File it")
    panel.main.get_by_role("region", name="Open").get_by_text(MARKUP).click()
    panel.shows("Before Friday.")
    panel.field("Status").select_option("Done")
    panel.submit("Update")
    expect(panel.main.get_by_role("region", name="Done")).to_contain_text(MARKUP)
    assert [task["title"] for task in desk.call("list_tasks", project="infra", status="DONE")["tasks"]] == [MARKUP]


def test_a_job_is_started_shows_its_progress_and_is_cancelled(panel, desk):
    panel.go("jobs")
    panel.press("Start a job")
    panel.field("What should it do?").fill("Take your time")
    panel.submit("Start")
    job = panel.main.get_by_role("region", name="Job")
    expect(job.get_by_role("status")).to_contain_text("src/orders.py")
    panel.press("Cancel job")
    expect(job).to_contain_text("Cancelled by its owner")


def test_a_command_is_allowed_for_good_and_that_is_taken_back(panel, machines, desk):
    panel.go("jobs")
    machines["laptop"].call("run_claude_code", project="api@desk", prompt="Run the test suite")
    panel.shows("wants to run a command in api")
    panel.press("Always allow")
    panel.press(re.compile("^Run the test suite"))
    panel.shows("All 84 tests pass.")
    assert [each["command"] for each in desk.call("jobs")["allowed"]] == ["pytest -q"]
    panel.press("Ask me again")
    panel.lacks("Commands that need no approval")
    assert desk.call("jobs")["allowed"] == []


def test_a_switch_that_is_clicked_again_while_busy_still_shows_what_the_hub_has(panel, desk):
    panel.go("overview")
    panel.press("Manage studio")
    switch = panel.dialog.get_by_role("switch")
    switch.evaluate("switch_ => { switch_.click(); switch_.click(); }")
    expect(switch).not_to_have_attribute("aria-busy", "true")
    assert all(device["mine"] for device in desk.call("devices")["devices"])
    expect(switch).to_be_checked()
    switch.click()
    expect(panel.main.get_by_role("group", name="studio")).to_contain_text("Someone else’s")
    panel.submit("Close")


def test_pausing_refuses_other_devices_until_it_is_undone(panel, machines):
    panel.go("overview")
    panel.press("Pause")
    panel.shows("refused until you resume")
    with pytest.raises(Refused, match="paused"):
        machines["laptop"].call("read_file", project="api@desk", path="README.md")
    panel.press("Resume")
    panel.lacks("refused until you resume")


def test_a_server_is_added_pinned_and_shared_by_tool_and_another_is_accepted(panel, machines, desk):
    panel.go("servers")
    panel.press("Add a server")
    panel.field("Name").fill("words")
    panel.field("Command line").fill("python 'unclosed")
    panel.press("Add")
    panel.shows("That command cannot be read")
    panel.field("Command line").fill(shlex.join([sys.executable, str(EXAMPLES / "string_server.py")]))
    panel.press("Add a variable")
    panel.field("Variable name").fill("API_KEY")
    panel.field("Variable value").fill("hush")
    panel.submit("Add")
    card = panel.main.get_by_role("group", name=re.compile("^words"))
    expect(card).to_contain_text("Running")
    (server,) = (each for each in desk.call("servers")["servers"] if each["name"] == "words")
    assert server["secret_names"] == ["API_KEY"]
    tool = server["tools"][0]

    card.get_by_role("button", name="2 tools").click()
    panel.press(f"Pin {tool['called']}")
    expect(card).to_contain_text("Pinned")
    card.get_by_role("button", name="Share…").click()
    panel.press("Save")
    panel.shows("Choose the tools to share.")
    panel.field("With").select_option("This machine")
    expect(panel.dialog.get_by_role("switch", name="All tools")).to_be_checked()
    panel.field("With").select_option("studio")
    panel.dialog.get_by_role("checkbox").first.check()
    panel.submit("Save")
    expect(card).to_contain_text("studio: 1 tool")
    offered = machines["studio"].call("offered_server", server="words@desk")
    assert [each["name"] for each in offered["tools"]] == [tool["name"]]

    panel.press("Review 2 tools")
    expect(panel.field("Definition of reverse")).to_contain_text("outputSchema")
    panel.submit("Accept")
    assert all(each["called"] for each in desk.call("offered_server", server="strings@studio")["tools"])


def test_a_server_is_imported_and_its_failure_shows(panel, desk):
    write(desk.folder, {".codex/config.toml": '[mcp_servers.broken]\ncommand = "false"\n'})
    panel.go("servers")
    panel.press("Import")
    panel.shows("broken")
    panel.submit("Import")
    card = panel.main.get_by_role("group", name=re.compile("^broken"))
    expect(card).to_contain_text("It failed at")
    card.get_by_role("button", name="Remove…").click()
    panel.submit("Remove")
    expect(card).to_have_count(0)


def test_the_log_is_filtered_and_spending_is_by_caller(panel):
    panel.go("activity")
    expect(panel.field("Spending by caller")).to_contain_text("mobile@studio$0.07 · 1 run")
    rows = panel.field("Log").get_by_role("listitem")
    panel.field("Caller").select_option("studio")
    panel.field("Refused").check()
    expect(rows).to_have_text([re.compile("studio was refused billing")])
    panel.field("All").check()
    panel.field("Search the log").fill("ACCESS token")
    expect(rows).to_have_text([re.compile("mobile@studio asked api")])
    panel.field("Project").select_option("infra")
    panel.shows("Nothing matches")


def test_a_setting_is_judged_by_the_hub_and_follows_the_command_line(panel, desk):
    panel.go("settings")
    expect(panel.field("Name")).to_be_disabled()
    field = panel.field("At the same time")
    field.fill("0")
    field.press("Enter")
    expect(field).to_have_accessible_description(re.compile("greater than or equal to 1"))
    field.fill("5")
    field.press("Enter")
    panel.shows("Saved: At the same time.")
    assert desk.call("settings")["values"]["max_concurrent"] == 5
    desk.cli("config", "set", "max_concurrent", "7")
    expect(field).to_have_value("7")
    panel.press("Reset At the same time")
    expect(field).to_have_value("3")


def test_a_web_client_is_let_in_by_its_code_and_revoked(panel, desk):
    panel.go("web")
    panel.press("Turn off")
    panel.press("Turn on…")
    panel.dialog.get_by_label("Only this machine").check()
    panel.field("Local port").fill("0")
    panel.submit("Turn on")
    panel.shows("This machine only")

    visitor = Visitor(desk)
    visitor.register(client_name=MARKUP)
    code = code_on(visitor.authorize())
    panel.shows(MARKUP)
    panel.field("The code that your browser shows").fill(code)
    panel.press("Continue")
    panel.shows("Access goes to client.example")
    panel.field("Name").fill("claude")
    panel.field("billing").check()
    panel.submit("Let it in")
    assert "code" in query_of(visitor.reload())
    panel.shows("May use billing")

    panel.press("Make a token")
    panel.field("Connector name").fill("claude")
    panel.press("Make it")
    visitor.token = panel.dialog.locator(".secret code").text_content()
    panel.submit("Close")
    assert "This is billing." in visitor.call("read_file", project="billing", path="README.md")
    panel.press("Revoke… claude")
    panel.submit("Revoke")
    assert not visitor.is_let_in()
    visitor.close()
