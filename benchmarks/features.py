"""Every tool, and the commands and screens that do the same, at a usual size and at ten times that."""

from collections.abc import AsyncIterator

from benchmarks.grid import Command, Feature, Screen, Shows, Tool, grid
from benchmarks.harness import Part, main
from benchmarks.rows import GridRow
from benchmarks.workplace import SERVERS, Workplace, workplace

FILES, FILE, PROJECTS = "{files:,} files", "{file_kb} KB file", "{projects} projects"
TASKS, SESSIONS, TOOLS = "{tasks} tasks", "{sessions} sessions", "{tools} tools"
APP, JOB = {"project": "app"}, "[aria-label=Job]"
EACH_PROJECT = Shows(r"\b(?:app|service-\d+)\b", "{projects}")
EACH_CHANGE, ANSWERED = Shows(r"src/module_\d+", "{changed}"), Shows("That is all")

# fmt: off
# These are timed first and leave the sizes as they are, but for the log's.
SHOWING = (
    Feature("the log", "{entries:,} entries", Shows(r"(?m)^\d\d-\d\d [^\n]*", "5"),
            None, Command("log"), Screen("activity", Shows("laptop"))),
    Feature("status; the overview", PROJECTS, Shows("{projects} added"),
            None, Command("status"), Screen("overview", Shows("service-1"))),
    Feature("`list_projects`", PROJECTS, EACH_PROJECT,
            Tool("list_projects"), Command("projects"), Screen("sharing", Shows("service-0"))),
    Feature("`search_code`", FILES, Shows(r"events\.py:\d+: "),
            Tool("search_code", APP | {"pattern": "_run_until_complete_cb"}),
            Command("search _run_until_complete_cb --in app")),
    Feature("`search_code`, regex", FILES, Shows(r"events\.py:\d+: "),
            Tool("search_code", APP | {"pattern": r"def \w+_cb\(", "regex": True}),
            Command(r"search -e def\s\w+_cb\( --in app")),
    Feature("`search_code`, all projects", PROJECTS, Shows("Matches in {projects} of"),
            Tool("search_code", {"pattern": "payments-team"}), Command("search payments-team")),
    Feature("`find_files`", FILES, EACH_CHANGE,
            Tool("find_files", APP | {"pattern": "module_*.py"}), None,
            Screen("sharing", Shows(r"Visible\d"), press=r"What can it see\?", within="dialog")),
    Feature("`find_files`, all projects", PROJECTS, EACH_PROJECT,
            Tool("find_files", {"pattern": "README.md"})),
    Feature("`list_directory`, recursive", FILES, Shows(r"\S+\.py\b", "100"),
            Tool("list_directory", APP | {"recursive": True})),
    Feature("`read_file`", FILE, Shows(r"def \w+", "10"), Tool("read_file", APP | {"path": "events.py"})),
    Feature("`get_file_outline`", FILE, Shows(r"\n\d+: ", "{file_kb}"),
            Tool("get_file_outline", APP | {"path": "events.py"})),
    Feature("`get_changes`", "{changed} changed, " + FILES, Shows(r"\+\+\+ b/src/module_\d+", "{changed}"),
            Tool("get_changes", APP)),
    Feature("`get_agent_instructions`", "{rules} rules, " + FILES, Shows(r"rule_\d+", "{rules}"),
            Tool("get_agent_instructions", APP)),
    Feature("`list_tasks`", TASKS, Shows(r"task_\S+\.md", "{tasks}"),
            Tool("list_tasks", APP), Command("tasks app"), Screen("tasks", Shows("Rename total_cents"))),
    Feature("`read_task`", TASKS, Shows("## Description"),
            Tool("read_task", APP | {"task": "{task}"}), None,
            Screen("tasks", Shows("## Description"), press="^Rename total_cents", within="dialog")),
    Feature("`list_peers`", SESSIONS, Shows(r"\b[\w-]+/(?:\d+|here|there|colleague)\b", "{sessions}"),
            Tool("list_peers"), Command("sessions"), Screen("sessions", Shows(r"service-4/2"))),
    Feature("the jobs", "{jobs} jobs", Shows(r"Chore \d+", "10"),
            None, Command("jobs"), Screen("jobs", Shows(r"Chore \d+", "{jobs}"))),
    Feature("`find_tools`, all", TOOLS, Shows("{tools} tools in all"),
            Tool("find_tools"), Command("server list --tools", Shows(r"(?m)^\w+_\w+", "{tools}")),
            Screen("servers", Shows("warehouse"))),
    Feature("`find_tools`, by words", TOOLS, Shows("billing_list_refund: "),
            Tool("find_tools", {"query": "list the refunds in billing"})),
)
DOING = (
    Feature("`call_tool`", "{answer_kb} KB result", Shows("A line of"),
            Tool("call_tool", {"name": "billing_big", "arguments": {"size": "{answer_bytes}"}})),
    Feature("`ask_cross_project`", "{answer_kb} KB answer", ANSWERED,
            Tool("ask_cross_project", {"project": "service-1", "question": "How do refunds work?"}),
            Command("ask service-1 How do refunds work?"),
            Screen("overview", ANSWERED, opener="^service-1: Ask", fields={"Your question": "How do refunds work?"},
                   press="^Ask$", within="dialog")),
    Feature("`submit_task`", "{text_kb} KB, " + TASKS, Shows("Filed in app"),
            Tool("submit_task", APP | {"title": "Paginate {serial}", "description": "{text}"}), None,
            Screen("tasks", Shows("Paginate {serial}"), opener="New task", press="File it",
                   fields={"Project": "app", "Title": "Paginate {serial}", "Description": "{text}"}),
            Workplace.drop_new_tasks),
    Feature("`update_task`", TASKS, Shows("IN_PROGRESS"),
            Tool("update_task", APP | {"task": "{task}", "status": "IN_PROGRESS", "note": "Started."}), None,
            Screen("tasks", Shows("Rename total_cents"), opener="^Rename total_cents", fields={"Status": "In progress"},
                   press="^Update$", within="[aria-label='In progress']"),
            Workplace.reopen_task),
    Feature("`set_summary`", SESSIONS, Shows("Done"), Tool("set_summary", {"summary": "Fixing refund {serial}"})),
    Feature("`send_message`", "{text_kb} KB", Shows(r"Message \w+ to app/colleague"),
            Tool("send_message", {"to": "app/colleague", "message": "{text}"}), Command("send app/colleague {text}"),
            Screen("sessions/service-1%2F1", Shows("Draft {serial}"), press="^Send$", within=".bubble",
                   fields={"Write to service-1/1": "Draft {serial}. {text}"})),
    Feature("`send_message` to all", SESSIONS, Shows(r"Message \w+ to", "{sessions}"),
            Tool("send_message", {"scope": "network", "message": "The schema has changed."})),
    Feature("`check_messages`", "{unread} unread", Shows(r"Note {batch}-\d+", "{unread}"),
            Tool("check_messages"), Command("messages"),
            Screen("sessions/_%2Fowner", Shows(r"Note {batch}-\d+", "{unread}")),
            Workplace.fill_inbox),
    Feature("`run_claude_code`, to its diff", "{changed} changed, " + FILES, EACH_CHANGE,
            Tool("run_claude_code", APP | {"prompt": "Review the modules"}), Command("run app Review the modules"),
            Screen("jobs", Shows("Review {serial}.*# Reviewed"), opener="Start a job", press="^Start$", within=JOB,
                   fields={"Project": "app", "What should it do?": "Review {serial}"})),
    Feature("`check_status`", "{changed} changed, {answer_kb} KB answer", EACH_CHANGE,
            Tool("check_status", {"job_id": "{job}"}), Command("jobs {job}"), Screen("jobs", EACH_CHANGE),
            Workplace.finish_job),
    Feature("`cancel_job`", FILES, Shows("cancelled"),
            Tool("cancel_job", {"job_id": "{job}"}), Command("cancel {job}"),
            Screen("jobs", Shows("Cancelled by"), press="Cancel job", within=JOB),
            Workplace.hold_job),
    Feature("sharing a project", PROJECTS, Shows("is shared with laptop"),
            None, Command("share service-1 --with laptop --allow read,ask,message")),
)
# fmt: on


async def features() -> AsyncIterator[GridRow]:
    async with workplace(1) as usual, workplace(10) as large:
        offered = {tool["name"] for tool in usual.colleague.tools["tools"] if not tool["name"].startswith(SERVERS)}
        assert offered == {feature.tool.name for feature in (*SHOWING, *DOING) if feature.tool}
        for group in (SHOWING, DOING):
            for row in await grid(group, [usual, large]):
                yield row


PART = Part("features", [features])

if __name__ == "__main__":
    main(PART)
