"""Who may start and see a job, and what it outlives."""

import contextlib
import json
import os
import signal
import sqlite3

import pytest

from tests.support.client import text_of
from tests.support.jobs import asked, ended, finish, start, status
from tests.support.mail import next_letter
from tests.support.waiting import PATIENCE, alive, eventually


@pytest.fixture
def web(desk, laptop):
    """A session on laptop, which may run jobs in desk's api."""
    desk.project("api")
    desk.share("api", "laptop", "run")
    return laptop.session(laptop.project("web"))


def hold(session, note):
    job = start(session, f"hold {note}")
    eventually(note.exists)
    return job, json.loads(note.read_text())


def test_without_run_ones_own_sessions_ask_and_others_are_refused(machine):
    desk, laptop = machine("desk", approval_timeout=8).start(), machine("laptop").start()
    desk.pair(laptop)
    desk.project("api")
    desk.share("api", "laptop", "read,ask")
    local = desk.session(desk.project("web"))
    assert "for jobs" in laptop.session().refusal("run_claude_code", project="api", prompt="Hello")
    watching = []
    job = start(local, "Hello\x1b[2J\nthere")
    assert job["status"] == "needs_approval"
    with pytest.raises(StopIteration):
        desk.call(
            "watch_approvals", on_progress=lambda event: event["approvals"] and (watching.append(event), next(iter(())))
        )
    assert watching[0]["approvals"][0]["text"] == "Hello\x1b[2J\nthere"
    assert "web@local asks to start this job in api:\n  | Hello\\x1b[2J\n  | there" in desk.cli("jobs")
    desk.cli("approve", job["job_id"])
    assert ended(local, job)["output"] == "echo: Hello\x1b[2J\nthere"

    job = start(local, "No")
    desk.call("answer_approval", id=asked(desk)["id"], allow=False)
    assert ended(local, job)["output"] == "The owner denied this job."
    desk.share("api", "laptop", "run")
    remote = laptop.session()
    job = start(remote, "Unanswered", in_place=True)
    assert asked(desk)["kind"] == "in_place"
    assert "did not approve this job in time" in ended(remote, job)["output"]
    desk.share("api", "local", "none")
    assert "for jobs" in local.refusal("run_claude_code", project="api", prompt="Hello")


def test_only_the_starter_and_the_owner_see_a_job(desk, laptop, web):
    job = finish(web, "Hello")
    assert job["project"] == "api@desk"
    letter = next_letter(web)
    assert (letter.kind, letter.sender) == ("job", "api@desk")
    bare = job["job_id"].partition("@")[0]
    assert f"Job {bare} " in letter.body
    assert status(web, {"job_id": bare})["output"] == "echo: Hello"
    for other, job_id in ((laptop.session(laptop.project("docs")), job["job_id"]), (desk.session(), bare)):
        assert "no job" in other.refusal("check_status", job_id=job_id)
        assert "no job" in other.refusal("cancel_job", job_id=job_id)
        assert "run no job" in other.refusal("run_claude_code", project="api", prompt="x", session_id=job["session_id"])
    assert desk.json("jobs", bare)["output"] == "echo: Hello"


def test_a_job_outlives_its_session_and_the_link(desk, laptop, web, tmp_path):
    job, pids = hold(web, tmp_path / "run")
    assert "still at work" in web.refusal("run_claude_code", project="api", prompt="x", session_id=job["session_id"])
    web.close()
    laptop.kill()
    desk.await_link(laptop, online=False)
    assert all(map(alive, pids))
    (tmp_path / "run").unlink()
    eventually(lambda: desk.call("jobs")["jobs"][0]["status"] == "done")
    later = laptop.start().session(laptop.folder / "web", env={"KITHNET_SESSION_NAME": "later"})
    assert "has ended: done" in next_letter(later).body
    assert status(later, job)["output"] == "released"


def test_a_request_repeated_after_a_drop_starts_no_second_job(desk, laptop, web):
    web.call("list_projects")
    os.kill(owner := desk.pid, signal.SIGSTOP)  # It gets the request only after the asker has died.
    lost = web.begin_call("run_claude_code", project="api", prompt="Once")
    with pytest.raises(TimeoutError):
        lost.result(0.5)
    laptop.kill()
    os.kill(owner, signal.SIGCONT)
    assert lost.result(PATIENCE)["result"]["isError"]
    assert finish(web, "Once")["output"] == "echo: Once"
    assert len(desk.call("jobs")["jobs"]) == 1
    finish(web, "Once")
    assert len(desk.call("jobs")["jobs"]) == 2


@pytest.mark.parametrize("ending", ["cancel", "unshare", "pause"])
def test_a_job_that_is_stopped_leaves_no_process(desk, web, tmp_path, ending):
    job, pids = hold(web, tmp_path / "family")
    if ending == "cancel":
        assert json.loads(web.call("cancel_job", job_id=job["job_id"]))["status"] == "cancelled"
    else:
        desk.call("unshare", project="api", caller="laptop") if ending == "unshare" else desk.call("pause", paused=True)
    assert eventually(lambda: not any(map(alive, pids)))
    assert eventually(lambda: desk.call("jobs")["jobs"][0]["status"] == "cancelled")


def test_jobs_queue_time_out_and_keep_to_their_budget(machine, tmp_path):
    desk = machine("desk", max_concurrent=1, job_timeout=4, job_budget_usd=7).start()
    desk.project("api")
    desk.share("api", "local", "run")
    session = desk.session()
    slow, _ = hold(session, tmp_path / "run")
    queued = start(session, "cost 1")
    assert queued["status"] == "queued"
    waiting = session.begin_call("check_status", job_id=queued["job_id"], wait_seconds=30)
    while not session.next_progress().startswith("Queued behind 1"):
        pass
    assert json.loads(text_of(waiting.result(PATIENCE)))["output"] == "7"
    assert "timed out after 4 seconds" in ended(session, slow)["output"]


def test_a_large_prompt_and_output_arrive_whole(web):
    prompt = "é" * 500_000
    assert finish(web, prompt)["output"] == f"echo: {prompt}"
    assert finish(web, "repeat 3000000 0123456789")["output"] == "0123456789" * 3_000_000


def test_a_question_need_not_wait_for_a_job_and_a_crash_forgets_no_spending(desk, web, tmp_path):
    desk.share("api", "laptop", "run,ask")
    hold(web, tmp_path / "run")
    assert "echo: Meanwhile" in web.call("ask_cross_project", project="api", question="Meanwhile")
    eventually(lambda: desk.call("jobs")["jobs"][0]["progress"].startswith("read_file"))
    desk.call("jobs")
    desk.kill()
    with contextlib.closing(sqlite3.connect(desk.home.database)) as store:
        assert store.execute("SELECT sum(usd) FROM spending").fetchone()[0] > 0.02


def test_the_result_is_withheld_once_the_grant_is_gone_and_the_news_outlasts_a_pause(desk, laptop, web, tmp_path):
    job, _ = hold(web, tmp_path / "run")
    laptop.call("pause", paused=True)
    (tmp_path / "run").unlink()
    assert ended(web, job)["output"] == "released"
    assert laptop.json("jobs", job["job_id"])["output"] == "released"
    laptop.call("pause", paused=False)
    assert "has ended" in next_letter(web).body
    desk.call("unshare", project="api", caller="laptop")
    assert "no longer shared" in status(web, job)["output"]


def test_a_crash_interrupts_running_and_queued_jobs_and_frees_their_place(machine, tmp_path):
    desk = machine("desk", max_concurrent=1).start()
    desk.project("api")
    desk.share("api", "local", "run")
    session = desk.session()
    hold(session, tmp_path / "run")
    assert start(session, "Next")["status"] == "queued"
    session.close()
    desk.kill()
    desk.start()
    assert eventually(lambda: {job["status"] for job in desk.call("jobs")["jobs"]} == {"interrupted"})
    assert finish(desk.session(), "After")["output"] == "echo: After"
    assert len(desk.call("jobs")["jobs"]) == 3
