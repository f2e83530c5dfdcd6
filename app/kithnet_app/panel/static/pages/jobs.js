// Jobs on this device: approvals, progress, and what each one changed.

import { button, pick } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { choice, field, select, switchBox, textarea } from "../lib/fields.js";
import { dollars, moment } from "../lib/format.js";
import { call } from "../lib/hub.js";
import {
  actions,
  badge,
  emptyCard,
  facts,
  header,
  notice,
  row,
  section,
  state,
  tile,
  verbatim,
} from "../lib/widgets.js";
import { approvalCard, commandText } from "../parts/approvals.js";
import { drawDiff } from "../parts/diff.js";

const LISTED = 100;
const STATUSES = {
  queued: ["Queued", "plain"],
  running: ["Running", "busy"],
  needs_approval: ["Needs you", "warn"],
  done: ["Done", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", "plain"],
  interrupted: ["Interrupted", "bad"],
};
const isActive = ({ status }) => ["queued", "running", "needs_approval"].includes(status);

export default function jobs(page) {
  let chosen, report;

  async function load() {
    const found = await page.call("jobs", { count: LISTED });
    const job = found.jobs.find((each) => each.job_id === chosen) ?? found.jobs.at(-1);
    chosen = job?.job_id;
    // A finished job's report can be large, and does not change.
    if (job && !isActive(job) && report?.job_id !== job.job_id)
      report = await page.call("check_status", { job_id: job.job_id });
    return { ...found, job };
  }

  function choose(id) {
    chosen = id;
    body.reload();
  }

  function draw({ jobs, approvals, allowed, job }) {
    const item = ({ job_id, summary, status, project, created_at }) =>
      pick(
        job_id,
        job_id === job.job_id,
        () => choose(job_id),
        h(
          "span.grow",
          h("span.title.clipped", summary),
          h("span.line", state(...STATUSES[status]), h("span.detail.clipped", `${project} · ${moment(created_at)}`)),
        ),
      );
    return [
      approvals.map(approvalCard),
      job
        ? h(".split.flowing", h(".card.picks.scrolls", { key: "jobs" }, [...jobs].reverse().map(item)), drawJob(job))
        : emptyCard(
            "run",
            "No jobs yet",
            "A job is Claude Code at work in a copy of one of your projects. Sessions start them, and you approve each command.",
          ),
      allowed.length > 0 &&
        section(
          "Commands that need no approval",
          null,
          h(
            ".card",
            allowed.map(({ id, command, caller, project, in_place }) =>
              row(
                tile("check"),
                commandText(command, `Command ${id}`),
                `For ${caller} in ${in_place ? "the folder" : "a copy"} of ${project}`,
                button("Ask me again", () => call("disallow", { id }), { look: "plain.small", key: `allowed ${id}` }),
              ),
            ),
          ),
        ),
    ];
  }

  function drawJob(job) {
    const { job_id, summary, caller, project, cost_usd, branch, progress, status } = job;
    const about = {
      Project: project,
      "Started by": caller,
      Cost: cost_usd !== null && dollars(cost_usd),
      Branch: branch && h("code", branch),
    };
    return h(
      "section.card.padded.stack",
      { "aria-label": "Job" },
      h(
        ".line",
        h("h2.grow", summary),
        actions(
          badge(...STATUSES[status]),
          isActive(job) && button("Cancel job", () => call("cancel_job", { job_id }), { look: "danger.small" }),
        ),
      ),
      facts(about, "across"),
      isActive(job)
        ? h(
            "p.aside",
            { role: "status" },
            state(progress || (status === "needs_approval" ? "Waiting for your approval" : "Starting"), "busy"),
          )
        : drawResult(),
    );
  }

  const drawResult = () => [
    report.remarks?.map((remark) => notice("warn", remark)),
    report.output && verbatim(report.output, "Result"),
    report.diff ? drawDiff(report.diff) : h("p.detail", "It changed no file."),
  ];

  async function start() {
    const names = (await page.call("projects")).projects.map((project) => project.name);
    openDialog(page, "Start a job", (dialog) => {
      dialog.width = "medium";
      if (!names.length) return h("p", "A job needs a project. Add one under Sharing.");
      const [project, prompt, inPlace] = [select(names), textarea(5), switchBox()];
      const run = async () =>
        choose(
          (await call("run_claude_code", { project: project.value, prompt: prompt.value, in_place: inPlace.checked }))
            .job_id,
        );
      dialog.submit = { text: "Start", work: run };
      return [
        field("Project", project),
        field("What should it do?", prompt),
        h(".choices", choice(inPlace, "Work in place", "Edit the project’s own folder, not a copy on a new branch.")),
      ];
    });
  }

  const body = page.live(["jobs", "approvals"], load, draw);
  return [
    header(
      "Jobs",
      "Claude Code at work in your projects, on someone’s request.",
      button("Start a job", start, { icon: "plus", look: "primary" }),
    ),
    body,
  ];
}
