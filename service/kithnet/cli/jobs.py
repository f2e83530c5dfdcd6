"""Commands for jobs."""

import sys
import time
from collections.abc import Callable
from typing import Annotated

import typer

from kithnet.cli.approvals import ask_the_user, show_approval
from kithnet.cli.arguments import AsJson, Id, ProjectName, prose
from kithnet.cli.hub import call
from kithnet.cli.output import hint, say, say_diff, say_json, table
from kithnet.control import Json
from kithnet.errors import KithnetError
from kithnet.text import ago


def run(
    project: ProjectName,
    prompt: Annotated[list[str], typer.Argument(metavar="PROMPT", help="Or - to read it from stdin.")],
    resume: Annotated[str | None, typer.Option(metavar="SESSION_ID", help="Continue a job's conversation.")] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Work in the project's own folder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a Claude Code job in a project, then show its diff."""
    job = call("run_claude_code", project=project, prompt=prose(prompt), session_id=resume, in_place=in_place)
    say(
        f"Job {job['job_id']}. Ctrl-C leaves it running; to stop it: kithnet cancel {job['job_id']}", err=True, dim=True
    )
    shown: set[str] = set()
    while _is_under_way(job):
        if job["status"] == "needs_approval":
            _put_to_the_user(job["job_id"], shown)
        job = call("check_status", on_progress=_progress(shown), job_id=job["job_id"], wait_seconds=1)
    say_json(job) if as_json else _show_result(job)
    if job["status"] != "done":
        raise KithnetError(f"The job ended as {job['status']}.")


def _is_under_way(job: Json) -> bool:
    """The hub says what comes next for as long as anything does."""
    return bool(job["next"])


def _progress(shown: set[str]) -> Callable[[str], None]:
    def show(step: str) -> None:
        if step not in shown:
            shown.add(step)
            say(f"… {step}", err=True, dim=True)

    return show


def _put_to_the_user(job_id: str, shown: set[str]) -> None:
    if "@" in job_id:
        _progress(shown)(f"Waiting for approval. On {job_id.partition('@')[2]}, see: kithnet jobs")
    for approval in call("jobs", count=0)["approvals"]:
        if approval["job_id"] == job_id and approval["id"] not in shown:
            shown.add(approval["id"])
            show_approval(approval, err=True)
            if sys.stdin.isatty():
                ask_the_user(approval)


def _show_result(job: Json) -> None:
    """Only the diff goes to stdout, so that it can be piped to `git apply`."""
    say(job["output"] or "", err=True)
    if job["diff"] and sys.stdout.isatty():
        say_diff(job["diff"])
    elif job["diff"]:
        sys.stdout.buffer.write(job["diff"].encode())
        sys.stdout.flush()
    facts = [f"Branch {job['branch']}" if job["branch"] else "", "" if job["changed_files"] else "No files changed"]
    facts += [f"Cost ${job['cost_usd'] or 0:.2f}", f"To go on: --resume {job['session_id']}"]
    for line in [*(job["remarks"] or []), ". ".join(filter(None, facts))]:
        say(line, err=True, dim=True)


def jobs(
    job_id: Annotated[str, typer.Argument(metavar="[ID]", help="Show this job's result.")] = "",
    allowed: Annotated[bool, typer.Option("--allowed", help="List the commands that run unasked.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the jobs on this device, and what they ask of you."""
    found = call("check_status", job_id=job_id) if job_id else call("jobs")
    if as_json:
        say_json(found)
    elif job_id:
        say(f"Job {found['job_id']} in {found['project']}: {found['status']}", err=True, bold=True)
        say(found["progress"] or "", err=True) if _is_under_way(found) else _show_result(found)
    elif allowed:
        rows = [
            [str(each["id"]), each["caller"], each["project"] + " (in place)" * each["in_place"], each["command"]]
            for each in found["allowed"]
        ]
        table(["NUMBER", "CALLER", "PROJECT", "COMMAND"], rows) if rows else say("No command runs unasked.")
    else:
        rows = list(map(_row, found["jobs"]))
        table(["JOB", "STATUS", "PROJECT", "FROM", "STARTED", "COST", "PROMPT"], rows) if rows else say("No jobs.")
        for folder in dict.fromkeys(filter(None, (job["kept_folder"] for job in found["jobs"]))):
            hint(f"Kept, for it holds work that is on no branch. To let it go: git worktree remove --force {folder}")
        for approval in found["approvals"]:
            show_approval(approval)


def _row(job: Json) -> list[str]:
    cost = "" if job["cost_usd"] is None else f"${job['cost_usd']:.2f}"
    started = ago(time.time() - job["created_at"])
    return [job["job_id"], job["status"], job["project"], job["caller"], started, cost, job["summary"]]


def cancel(job_id: Id) -> None:
    """Stop a job. What it has done so far is kept."""
    say(f"Job {job_id}: {call('cancel_job', job_id=job_id)['status']}.")


COMMANDS = (run, jobs, cancel)
