// Tasks that were filed in projects, by status.

import { button, toast } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { field, input, select, textarea } from "../lib/fields.js";
import { capital } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { badge, emptyCard, header, notice, state, verbatim } from "../lib/widgets.js";

const COLUMNS = {
  OPEN: ["Open", "plain"],
  IN_PROGRESS: ["In progress", "good"],
  BLOCKED: ["Blocked", "warn"],
  DONE: ["Done", "good"],
};
const PRIORITIES = { low: "plain", normal: "plain", high: "warn", urgent: "bad" };
const CARDS = 25;

export default function tasks(page) {
  let [project, limit, projects] = ["", CARDS, []];

  async function load() {
    const found = project
      ? { [project]: (await page.call("list_tasks", { project })).tasks }
      : (await page.call("task_board")).projects;
    return Object.entries(found).flatMap(([name, tasks]) => tasks.map((task) => ({ ...task, project: name })));
  }

  function draw(tasks) {
    if (!tasks.length) {
      return emptyCard(
        "task",
        "No tasks",
        "When a session needs something done in another project, it files a task there. Each is a Markdown file in that project’s .agent/tasks.",
      );
    }
    const more = () => {
      limit += 4 * CARDS;
      board.redraw();
    };
    return h(
      ".board",
      Object.entries(COLUMNS).map(([status, [title, tone]]) => {
        const these = tasks.filter((task) => task.status === status).reverse();
        return h(
          "section.lane",
          { "aria-label": title },
          h("h2.line", state(title, tone), h("span.detail", these.length)),
          these.slice(0, limit).map(card),
          these.length > limit && button("Show more", more, { look: "link", key: status }),
        );
      }),
    );
  }

  const card = (task) =>
    h(
      "button.card.task",
      { type: "button", key: `${task.project} ${task.task}`, onclick: () => show(task) },
      h("span.title", task.title || task.task),
      h("span.detail", task.requester ? `From ${task.requester}` : "Written by hand"),
      h(
        "span.actions",
        badge(task.project),
        task.priority !== "normal" &&
          badge(capital(task.priority), Object.hasOwn(PRIORITIES, task.priority) ? PRIORITIES[task.priority] : "plain"),
      ),
    );

  function show({ project, task, title, status, remark }) {
    openDialog(page, title || task, (dialog) => {
      dialog.width = "medium";
      const next = select(
        Object.entries(COLUMNS).map(([value, [text]]) => [value, text]),
        { value: status },
      );
      const note = input({ spellcheck: "true" });
      dialog.submit = {
        text: "Update",
        work: () => call("update_task", { project, task, status: next.value, note: note.value }).then(board.reload),
      };
      return [
        remark && notice("warn", remark),
        dialog.live(
          [],
          () => dialog.call("read_task", { project, task }),
          ({ text }) => verbatim(text, "Task"),
        ),
        h(".columns", field("Status", next), field("Note", note, "Whoever filed it is told of a new status.")),
      ];
    });
  }

  function file() {
    openDialog(page, "New task", (dialog) => {
      dialog.width = "medium";
      if (!projects.length) return h("p", "No project within reach takes tasks. Add one under Sharing.");
      const fields = {
        project: select(projects, { value: project || projects[0] }),
        priority: select(
          Object.keys(PRIORITIES).map((word) => [word, capital(word)]),
          { value: "normal" },
        ),
        title: input({ required: true, maxlength: 200, spellcheck: "true" }),
        description: textarea(5),
      };
      const submit = async () => {
        const filed = await call(
          "submit_task",
          Object.fromEntries(Object.entries(fields).map(([name, control]) => [name, control.value])),
        );
        toast(
          filed.device ? `${filed.device} is offline. The task goes when it is back.` : `Filed in ${filed.source}.`,
        );
        board.reload();
      };
      dialog.submit = { text: "File it", work: submit };
      return [
        h(".columns", field("Project", fields.project), field("Priority", fields.priority)),
        field("Title", fields.title),
        field("Description", fields.description),
      ];
    });
  }

  function drawChooser(found) {
    projects = found.projects.filter((each) => each.allowed.includes("task")).map((each) => each.address);
    const onchange = (event) => {
      project = event.target.value;
      board.reload();
    };
    return select([["", "All on this device"], ...projects], {
      "aria-label": "Show the tasks of",
      key: "project",
      value: project,
      onchange,
    });
  }

  const board = page.live(["tasks", "projects", "messages"], load, draw);
  // A task may be edited by hand, of which the hub does not hear.
  addEventListener("focus", board.reload, { signal: page.signal });
  return [
    header(
      "Tasks",
      "Work that one project has asked of another.",
      page.live(["projects"], () => page.call("list_projects"), drawChooser, ".contents"),
      button("New task", file, { icon: "plus", look: "primary" }),
    ),
    board,
  ];
}
