"""A connector as a caller: what it reaches, and how that ends."""

import json

import httpx2
import pytest

from tests.mesh.hosting import Hosted, names, tools, whoami
from tests.support.client import ToolError, text_of
from tests.support.jobs import ended, finish, start
from tests.support.mail import address_of, check, next_letter
from tests.support.waiting import PATIENCE, alive, eventually
from tests.web.visitors import code_on, query_of

EVERYTHING = "ask,read,task,message,wake,run,in_place"
# The names and contents of what the module's machines hold. None is a word of Kithnet's own.
SHARED = ("apricot", "pgsql")
NEVER = ("banana", "cherry", "laptop", "redis", "sqlite", "plotting", "treasure")


@pytest.fixture(scope="module")
def desk(module_machine):
    desk = module_machine("desk", handle_after=2).start()
    desk.project("apricot", {"main.py": "def fruit(): ...\n"})
    desk.project("banana", {"main.py": "def treasure(): ...\n"})
    Hosted(desk, "pgsql").add()
    Hosted(desk, "sqlite").add()
    desk.call("web_on", port=0)
    return desk


@pytest.fixture(scope="module")
def laptop(module_machine, desk):
    """The user's own, which gives desk everything."""
    laptop = module_machine("laptop").start()
    desk.pair(laptop, mine=True)
    laptop.project("cherry", {"main.py": "def treasure(): ...\n"})
    laptop.share("cherry", "mine", EVERYTHING)
    Hosted(laptop, "redis").add().share("mine")
    return laptop


@pytest.fixture(scope="module")
def sessions(desk, laptop):
    """One in each project that is not shared, and one in none on each machine."""
    made = [desk.session(desk.folder / "banana"), laptop.session(laptop.folder / "cherry")]
    made += [desk.session(), laptop.session()]
    for session in made:
        session.call("set_summary", summary="plotting")
    eventually(lambda: names(made[0], "redis"))
    return made


@pytest.fixture(scope="module")
def ids(sessions):
    """Of what a session outside any project has done, since a connector's is outside any too."""
    outside = sessions[2]
    job = finish(outside, "treasure", project="cherry")["job_id"]
    letter = outside.call("send_message", to="cherry", message="treasure").split()[1]
    return [job, job.partition("@")[0], letter]


def attempts(tool, ids):
    """Calls of a tool, made from its schema, with each address in turn. A new argument needs a value here."""
    projects = ["apricot", "banana", "cherry", "banana@desk", "banana@local", "cherry@laptop", "."]
    addresses = {
        "project": [*projects, "*", "*@*", "*@laptop"],
        "to": [*projects, "banana/1", "cherry/1@laptop", "_/1", "_/owner", "_/1@laptop"],
        "scope": ["directory", "repo", "machine", "network"],
        "reply_to": ids,
        "job_id": ids,
        "name": ["pgsql_echo", "sqlite_echo", "redis_echo", "redis_echo@laptop", "owner"],
        "query": ["echo"],
        "history": [True],
    }
    fillers = {"path": "main.py", "pattern": "main.py" if tool["name"] == "find_files" else "def", "status": "done"}
    fillers |= dict.fromkeys(["question", "title", "description", "task", "message", "summary", "prompt"], "hello")
    schema = tool["inputSchema"]
    usual = {name: fillers[name] for name in schema.get("required", []) if name not in addresses}
    return [usual] + [usual | {name: each} for name in schema.get("properties", {}) for each in addresses.get(name, [])]


def walk(guest, ids):
    """All that each tool says, but for what only repeats the call."""
    said = {}
    for tool in tools(guest).values():
        for arguments in attempts(tool, ids):
            try:
                text = guest.call(tool["name"], **arguments)
            except ToolError as error:
                text = f"refused: {error}"
            assert "unexpectedly" not in text
            for word in (*SHARED, *NEVER):
                text = text.replace(word, "") if word in str(arguments) else text
            said[tool["name"], json.dumps(arguments)] = text
    return said


def test_every_tool_gives_nothing_without_a_grant_and_never_leaves_this_device(desk, laptop, sessions, ids, visitor):
    guest, heard = visitor(desk, "walker"), laptop.activity()
    built_ins = {name for name in tools(sessions[0]) if not name.startswith(("pgsql", "sqlite", "redis"))}
    assert set(tools(guest)) == built_ins

    said = walk(guest, ids)
    assert {tool for tool, _ in said} == built_ins
    for attempt, text in said.items():
        assert not [word for word in (*SHARED, *NEVER, "desk", str(desk.folder.parent)) if word in text], attempt
    answered = {tool for (tool, _), text in said.items() if not text.startswith("refused")}
    lists = {"list_projects", "list_peers", "find_tools", "find_files", "search_code"}
    assert answered == lists | {"check_messages", "set_summary"}
    for tool, arguments, real, made_up in (
        ("read_file", {"path": "main.py"}, {"project": "banana"}, {"project": "nanaba"}),
        ("read_file", {"path": "main.py"}, {"project": "x@laptop"}, {"project": "x@potpal"}),
        ("call_tool", {}, {"name": "sqlite_echo"}, {"name": "etilqs_echo"}),
    ):
        (one,), (other,) = real.values(), made_up.values()
        refusal = guest.refusal(tool, **arguments, **real)
        assert refusal.replace(one, other) == guest.refusal(tool, **arguments, **made_up)

    desk.share("apricot", "walker", EVERYTHING)
    desk.call("share_server", server="pgsql", caller="walker", tools=["echo"])
    said = walk(guest, ids)
    for (tool, arguments), text in said.items():
        assert not [word for word in (*NEVER, str(desk.folder.parent)) if word in text], (tool, arguments)
        if any(word in arguments for word in NEVER) and tool not in ("set_summary", "pgsql_echo"):
            assert text.startswith("refused"), (tool, arguments)
    assert "def fruit" in said["search_code", '{"pattern": "def", "project": "*@*"}']
    assert set(tools(guest)) == built_ins | {"pgsql_echo"}
    assert laptop.activity() == heard


def test_it_is_messaged_and_answers_but_not_to_another_device(desk, laptop, sessions, visitor):
    guest, local = visitor(desk, "writer"), desk.session(desk.folder / "apricot")
    check(local)
    desk.share("apricot", "writer", "message")
    guest.call("send_message", to=address_of(local), message="Hello")
    letter = next_letter(local)
    assert letter.sender == "_/web.writer"
    local.call("send_message", reply_to=letter.id, message="Hello yourself")
    answer = next_letter(guest)
    assert answer.body == "Hello yourself"
    guest.call("send_message", reply_to=answer.id, message="Goodbye")
    assert next_letter(local).body == "Goodbye"
    assert "cannot be changed" in guest.refusal("set_summary", summary="", name="someone")

    sessions[1].call("send_message", to="_/web.writer@desk", message="From afar")
    assert "another device" in guest.refusal("send_message", reply_to=next_letter(guest).id, message="Hello")


def test_a_message_is_not_lost_on_a_client_that_has_hung_up(desk, sessions, visitor):
    guest = visitor(desk, "hasty")
    guest.http.timeout = 0.3
    with pytest.raises(httpx2.TimeoutException):
        guest.call("check_messages", wait_seconds=30)
    guest.http.timeout = PATIENCE
    sessions[0].call("send_message", to="_/web.hasty", message="Still here")
    assert next_letter(guest).body == "Still here"


def test_news_of_its_tasks_and_jobs_reaches_it_and_nobody_else(desk, visitor):
    guest, other = visitor(desk, "asker"), visitor(desk, "other")
    for name in ("asker", "other"):
        desk.share("apricot", name, "task,run")
    guest.call("submit_task", project="apricot", title="Ripen", description="Soon")
    assert "Ripen" not in other.call("list_tasks", project="apricot")
    desk.session(desk.folder / "apricot").call("update_task", task="ripen", status="done")
    assert "is now DONE" in next_letter(guest).body
    job = finish(guest, "Hello", project="apricot")
    assert job["job_id"] in next_letter(guest).body
    assert check(other) == []
    for stranger in (other, desk.session()):
        assert "no job" in stranger.refusal("check_status", job_id=job["job_id"])
        assert "no job" in stranger.refusal(
            "run_claude_code", project="apricot", prompt="x", session_id=job["session_id"]
        )


def test_a_slow_question_becomes_a_handle_that_outlasts_the_request(desk, visitor, tmp_path):
    guest, note = visitor(desk, "patient"), tmp_path / "note"
    desk.share("apricot", "patient", "ask")
    handle = json.loads(guest.call("ask_cross_project", project="apricot", question=f"hold {note}"))
    assert "no job" in visitor(desk, "other").refusal("check_status", job_id=handle["job_id"])
    eventually(note.exists)
    note.unlink()
    assert "released" in ended(guest, handle)["output"]


@pytest.mark.parametrize("how", ["pause", "unshare", "revoke", "replace"])
def test_access_ends_at_once_also_for_what_is_running(desk, visitor, tmp_path, how):
    guest, notes = visitor(desk, how), [tmp_path / name for name in ("job", "question", "hosted")]
    desk.share("apricot", how, "ask,read,run")
    desk.call("share_server", server="pgsql", caller=how)
    job = start(guest, f"hold {notes[0]}", project="apricot")
    calls = [
        guest.begin_call("ask_cross_project", project="apricot", question=f"hold {notes[1]}"),
        guest.begin_call("pgsql_hold", path=str(notes[2])),
    ]
    eventually(lambda: all(note.exists() for note in notes))
    pids = [pid for note in notes for pid in json.loads(note.read_text())]
    try:
        if how == "pause":
            desk.call("pause", paused=True)
            assert names(guest, "pgsql") == []
            for tool in ("list_projects", "find_tools", "check_messages"):
                assert "paused" in guest.refusal(tool)
        elif how == "unshare":
            desk.call("unshare", project="apricot", caller=how)
            desk.call("unshare_server", server="pgsql", caller=how)
            assert "not shared" in guest.refusal("read_file", project="apricot", path="main.py")
        elif how == "replace":
            last, guest = guest, visitor(desk, how)
            assert not last.is_let_in()
            assert "fruit" in guest.call("read_file", project="apricot", path="main.py")
        else:
            desk.call("web_revoke", name=how)
            assert not guest.is_let_in()
            assert "No projects" in visitor(desk, how).call("list_projects")
        eventually(lambda: not any(map(alive, pids)))
    finally:
        desk.call("pause", paused=False)
    for call in calls:
        assert "released" not in str(call.result(PATIENCE))
    if how != "revoke":
        assert ended(guest, job)["status"] == "cancelled"


def test_a_request_begun_with_a_replaced_token_does_nothing(desk, visitor):
    guest = visitor(desk, "slow")
    desk.share("apricot", "slow", "read")
    call = {"name": "read_file", "arguments": {"project": "apricot", "path": "main.py"}}

    def body():
        yield b" "
        eventually(
            lambda: any(each["name"] == "slow" and each["used_at"] for each in desk.call("web_status")["connectors"])
        )
        desk.call("web_token", name="slow")
        yield json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()

    headers = {"Authorization": f"Bearer {guest.token}", "Content-Type": "application/json"}
    assert "token was replaced" in guest.http.post("/mcp", content=body(), headers=headers).text


def test_what_it_looks_at_and_says_of_itself_is_logged(desk, visitor):
    guest = visitor(desk, "curious")
    guest.call("list_projects")
    guest.call("list_peers", scope="machine")
    guest.refusal("set_summary", summary="Browsing", name="other")
    assert [
        (each["operation"], each["detail"], each["outcome"]) for each in desk.activity(kind="call", caller="curious")
    ] == [
        ("list_projects", "", "ok"),
        ("list_peers", "machine", "ok"),
        ("set_summary", "Browsing other", "This session's name cannot be changed."),
    ]


def test_calls_in_flight_are_limited_and_a_pause_ends_those_that_only_wait(machine, visitor):
    desk = machine("desk").start()
    desk.call("web_on", port=0)
    guest = visitor(desk, "eager")
    calls = [guest.begin_call("check_messages", wait_seconds=40) for _ in range(33)]
    (refused,) = eventually(lambda: [call for call in calls if call.done()])
    assert "Too many" in refused.result()["error_description"]
    assert visitor(desk, "calm").is_let_in()
    desk.call("pause", paused=True)
    assert all("paused" in str(call.result(PATIENCE)) for call in calls if call is not refused)
    guest.refusal("list_projects")
    assert desk.activity(kind="refusal", caller="eager", detail="list_projects")


def test_each_has_its_own_spending_cap_and_is_named_in_the_log(desk, visitor):
    spender, saver = visitor(desk, "spender"), visitor(desk, "saver")
    for name in ("spender", "saver"):
        desk.share("apricot", name, "ask")

    def ask(guest, question):
        text = guest.call("ask_cross_project", project="apricot", question=question)
        return ended(guest, json.loads(text))["output"] if text.startswith("{") else text

    ask(spender, "cost 10")
    assert "spending cap" in spender.refusal("ask_cross_project", project="apricot", question="Hello")
    assert "echo: Hello" in ask(saver, "Hello")
    assert [entry["kind"] for entry in desk.activity(caller="spender", operation="ask")] == ["call", "refusal"]
    (shown,) = [each for each in desk.call("web_status")["connectors"] if each["name"] == "spender"]
    assert (shown["spent_today_usd"], shown["projects"]) == (10, {"apricot": ["ask"]})


def test_a_hosted_server_learns_who_calls_and_its_results_pass_whole(desk, visitor):
    guest = visitor(desk)
    guest.register()
    said = desk.cli("web", "approve", code_on(guest.authorize()), "--name", "tenant", "--server", "pgsql=raw,whoami")
    assert "server pgsql (raw,whoami)" in said
    guest.exchange(query_of(guest.reload())["code"])
    assert names(guest, "pgsql") == ["pgsql_raw", "pgsql_whoami"]
    seen = whoami(guest, "pgsql_whoami")
    assert (seen["meta"]["kithnet/caller"]["device"], seen["meta"]["kithnet/caller"]["own"]) == ("tenant", False)
    assert seen["pid"] != whoami(desk.session(), "pgsql_whoami")["pid"]

    def raw(member):
        return guest.begin_call("pgsql_raw", line=f'{{"jsonrpc":"2.0","id":ID,{member}}}\n').result(PATIENCE)

    result = {"content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}], "structuredContent": {"a": 1}}
    assert raw(f'"result":{json.dumps(result)}')["result"] == result | {"isError": False}
    assert text_of(raw(r'"result":{"content":[{"type":"text","text":"cut \ud83d"}]}')) == "cut ?"
    assert raw('"error":{"code":7,"message":"No"}')["error"] == {"code": 7, "message": "No"}
    assert raw('"result":{"content":1}')["result"]["isError"]


def test_a_device_paired_later_cannot_take_its_name(desk, machine, visitor):
    visitor(desk, "phone")
    phone = machine("phone").start()

    def enter(invitation):
        phone.call("enter_code", code=invitation["code"], host=invitation["addresses"][0], mine=False)

    assert desk.call("show_code", on_progress=enter, mine=False)["name"] == "phone-2"
