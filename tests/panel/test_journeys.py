"""What people do in the panel, from its first run on, with real hubs behind it."""

import json
import re

from playwright.sync_api import expect

from tests.support import jobs
from tests.support.repos import repository, write
from tests.support.waiting import eventually


def pair_by_code(showing, entering):
    digits = showing.main.get_by_role("img", name="Pairing code")
    entering.field("The code that the other machine shows").fill(digits.text_content())
    entering.field("Its address").fill(showing.main.locator(".address").first.text_content())
    entering.press("Pair")


def test_pair_share_ask_approve_and_revoke(machine, desk, panel):
    laptop = machine("laptop").start()
    desk.project("api", {"a.txt": "one\n", ".env": "SECRET=1\n"})
    desk.project("private")
    here, there = panel(desk, "pair"), panel(laptop, "pair/enter")

    pair_by_code(here, there)
    here.shows("Paired with laptop")
    here.press("Continue")
    here.field("api").check()
    here.press("Share")
    here.shows("Shared 1 project with laptop.")
    there.main.get_by_label("This is my own machine").check()
    there.press("Continue")
    there.shows("desk is ready")
    assert [each.call("devices")["devices"][0]["mine"] for each in (desk, laptop)] == [False, True]

    here.press("What can it see? laptop")
    here.shows("It can read the files on the left.")
    expect(here.dialog.get_by_label("Visible files")).to_have_text("a.txt")
    expect(here.dialog.get_by_label("Hidden files")).to_contain_text(".envlooks like a secret")
    here.field("Project").select_option("private")
    here.shows("It can see no file of this project.")
    here.submit("Close")

    here.go("overview")
    there.go("overview")
    there.lacks("private")
    there.press("api@desk: Ask")
    there.field("Your question").fill("Is it tested?")
    there.press("Ask")
    there.shows("echo: Is it tested?")
    there.submit("Close")
    here.shows("Asked api")

    here.go("sharing")
    here.press(re.compile("api for laptop"))
    here.shows("This amounts to running code as you.")
    here.dialog.get_by_role("switch", name="Run jobs").check()
    here.submit("Save")
    session = laptop.session(laptop.project("web"))
    job = jobs.start(session, "sh echo two >> a.txt", "api@desk")
    assert jobs.ended(session, job)["status"] == "done"
    here.go("jobs")
    expect(here.main.locator(".diff .added")).to_have_text("+two")
    here.shows("$0.01")

    laptop.project("notes")
    there.go("jobs")
    job = jobs.start(session, "Tidy the notes", "notes")
    there.shows("web@local wants to start a job in notes")
    there.press("Approve")
    assert jobs.ended(session, job)["output"] == "echo: Tidy the notes"
    job = jobs.start(session, "Delete the notes", "notes")
    there.shows("Denied by itself")
    there.press("Deny")
    assert "denied" in jobs.ended(session, job)["output"]

    here.go("sharing")
    there.go("overview")
    here.press(re.compile("api for laptop"))
    here.submit("Stop sharing")
    there.shows("It shares no project with you.")
    assert "not shared" in session.refusal("read_file", project="api@desk", path="a.txt")

    here.go("overview")
    here.press("Manage laptop")
    here.press("Unpair…")
    here.submit("Unpair")
    here.shows("No devices paired")
    there.shows("Offline")


def test_a_device_is_found_nearby_and_a_wrong_code_is_explained_on_both_sides(machine, panel):
    desk, laptop = (machine(name, discovery="true").start() for name in ("desk", "laptop"))  # On loopback only.
    here, there = panel(desk, "pair"), panel(laptop, "pair/enter")
    code = here.main.get_by_role("img", name="Pairing code").text_content()
    there.field("The code that the other machine shows").fill(f"{(int(code) + 1) % 1_000_000:06}")
    there.main.get_by_role("radio", name=f"desk {desk.call('status')['listen']}").check()
    there.press("Pair")
    for side in (here, there):
        expect(side.main.get_by_role("alert")).to_contain_text("one attempt only. Show a new code.")
    here.press("Show a new code")
    pair_by_code(here, there)
    there.shows("Paired with desk")


def test_the_first_run_undoes_a_client_and_adds_projects(desk, panel):
    config = write(desk.folder, {".cursor/mcp.json": "{}"}) / ".cursor/mcp.json"
    desk.call("connect_clients", clients=["cursor"])
    desk.session(repository(desk.folder / "seen", {})).call("list_projects")
    write(desk.folder / "code/notes", {"a.md": ""})
    welcome = panel(desk, "welcome")

    welcome.press("Undo Cursor")
    welcome.shows("Not connected")
    assert "kithnet" not in config.read_text()
    welcome.press("Connect Cursor")
    eventually(lambda: "kithnet" in json.loads(config.read_text()).get("mcpServers", {}))

    welcome.main.get_by_role("link", name="Continue").click()
    welcome.press("Add seen")
    welcome.shows("Added seen.")
    welcome.press("Add a folder")
    welcome.press("Add")
    welcome.shows("it is the home folder")
    welcome.press("code")
    welcome.press("notes")
    welcome.submit("Add")
    assert {each["name"]: each["state"] for each in desk.call("projects")["projects"]} == dict.fromkeys(
        ["notes", "seen"], "added"
    )
    assert desk.call("status")["listen"] is None


def test_the_panel_says_when_the_hub_is_away_and_starts_it(desk, panel):
    desk.project("api")
    sharing = panel(desk, "sharing")
    desk.cli("stop")
    sharing.shows("Kithnet is not running")
    sharing.press("Start Kithnet")
    sharing.shows("What the permissions mean")
    desk.project("later")
    sharing.shows("later")
    sharing.tab.reload()
    sharing.shows("later")
