"""A working day on three machines, which gives every screen something to show."""

import contextlib
import sys
from pathlib import Path

from kithnet.errors import Refused
from tests.support import jobs
from tests.support.machines import script
from tests.support.repos import repository, write

EXAMPLES = Path(__file__).parents[2] / "examples"
LIMITS = "from time import monotonic\n\nPER_MINUTE = 60\n\n\ndef allow(key):\n    return hits(key) < PER_MINUTE\n"
API = {
    "README.md": "The orders API.\n",
    "src/auth.py": "def login(): ...\n",
    "src/limits.py": LIMITS,
    "src/orders.py": "def create(): ...\n",
    "tests/test_auth.py": "",
    ".env": "SECRET=1\n",
    ".env.example": "SECRET=\n",
    ".gitignore": "dump.sql\n",
    ".kithnetignore": "contracts/\n",
    "contracts/acme.md": "",
    "dump.sql": "",
}
# The stand-in takes a prompt's first word as its order. This one is given prompts that read like real ones.
ACTOR = """read -r line
case "$line" in
  *burst*) sed -i 's/< PER_MINUTE/< PER_MINUTE + BURST/; s/= 60/= 60\\nBURST = 20/' src/limits.py
    said="Added a burst allowance of 20 requests on top of the limit per minute. The tests pass." cost=0.42 ;;
  *"your time"*) echo '{"type": "system", "subtype": "init", "apiKeySource": "none"}'
    use='{"type": "tool_use", "name": "Read", "input": {"file_path": "src/orders.py"}}'
    echo '{"type": "assistant", "message": {"id": "1", "content": ['$use']}}'; exec sleep 300 ;;
  *"test suite"*) echo '{"type": "system", "subtype": "init", "apiKeySource": "none"}'
    wish='{"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "pytest -q"}}'
    echo '{"type": "control_request", "request_id": "1", "request": '$wish'}'; read -r verdict
    case "$verdict" in *allow*) said="All 84 tests pass." ;; *) said="It was not allowed." ;; esac; cost=0.03 ;;
  *) said="Access tokens last 15 minutes; see src/auth.py:41." cost=0.07 ;;
esac
echo '{"type": "system", "subtype": "init", "apiKeySource": "none"}'
echo '{"type": "result", "subtype": "success", "is_error": false, "result": "'$said'", "total_cost_usd": '$cost'}'"""


def stage(machine):
    """Returns the machines by name. It is the panel of `desk` that has most to show."""
    desk = machine("desk")
    script(desk.folder / "claude", f'[ "$1" = --version ] && echo "2.1.358 (Claude Code)" && exit\n{ACTOR}')
    write(desk.folder, {".claude.json": "{}", ".cursor/mcp.json": "{}", ".codex/config.toml": ""})
    laptop, studio = machine("laptop").start(), machine("studio").start()
    desk.start().pair(laptop, mine=True)
    desk.pair(studio)
    desk.call("connect_clients", clients=["claude-code", "cursor"])

    api = _session(desk, desk.project("api", API), "Moving orders to cursor pagination", "orders")
    billing = _session(desk, desk.project("billing"), "Fixing rounding in invoices", "invoices")
    desk.project("infra")
    _session(desk, repository(desk.folder / "handbook", {}), "Rewriting the on-call guide", "on-call")
    web = _session(laptop, laptop.project("storefront"), "Building the checkout page", "checkout")
    laptop.project("design-system")
    mobile = _session(studio, studio.project("mobile"), "Adding offline sign-in", "sign-in")
    studio.share("mobile", "desk", "ask,read,task,message")
    desk.share("api", "studio", "ask,read,task,message")
    desk.share("billing", "studio", "ask", "8h")
    desk.share("api", "laptop", "ask,read,task,message,wake,run")

    for owner, name, file in ((desk, "math", "math_server.py"), (studio, "strings", "string_server.py")):
        owner.call("add_server", name=name, command=[sys.executable, str(EXAMPLES / file)])
    desk.call("share_server", server="math", caller="laptop")
    studio.call("share_server", server="strings", caller="desk")

    desk.call("web_on", port=0)
    desk.call("web_token", name="phone")
    desk.share("api", "phone", "ask")

    _file_tasks(desk, web, mobile)
    web.call("send_message", to="api/orders@desk", message="Is the cursor opaque, or may I build one from an id?")
    api.call("check_messages")
    api.call("send_message", to="storefront/checkout@laptop", message="Opaque. Pass back next_cursor as it came.")
    billing.call(
        "send_message", to="api/orders", message="Totals are whole cents now. Does anything still send floats?"
    )
    desk.call("send_message", to="api/orders", message="Keep the old page parameter working until March.")
    jobs.finish(web, "Allow a short burst above the rate limit", "api@desk")
    with contextlib.suppress(Refused):
        studio.call("read_file", project="billing@desk", path="README.md")
    web.call("read_file", project="api@desk", path="src/orders.py")
    mobile.call("ask_cross_project", project="api@desk", question="How long does an access token last?")
    jobs.start(web, "Show the VAT rate on each invoice line, and update the tests.", "billing@desk")
    jobs.asked(desk)
    return {each.name: each for each in (desk, laptop, studio)}


def _session(machine, folder, summary, name):
    session = machine.session(folder, name="claude-code")
    session.call("set_summary", summary=summary, name=name)
    return session


def _file_tasks(desk, web, mobile):
    for session, project, title, priority, status in (
        (web, "api", "Return stock levels with each product", "high", "OPEN"),
        (mobile, "api", "Let refresh tokens last 30 days", "normal", "OPEN"),
        (web, "billing", "Expose the tax breakdown", "normal", "IN_PROGRESS"),
        (web, "infra", "Allow the preview domain in CORS", "urgent", "BLOCKED"),
        (mobile, "api", "Document the error codes", "low", "DONE"),
    ):
        session.call("submit_task", project=f"{project}@desk", title=title, description=f"{title}.", priority=priority)
        if status != "OPEN":
            desk.call("update_task", project=project, task=title.split()[0], status=status)
