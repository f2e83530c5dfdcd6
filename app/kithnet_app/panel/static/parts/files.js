// "What can it see?": the very files that are visible and hidden.

import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { search, select } from "../lib/fields.js";
import { icon } from "../lib/icons.js";
import { notice } from "../lib/widgets.js";
import { midSentence } from "./callers.js";

/** `projects` are names; the first is shown first. */
export function showFiles(scope, caller, projects) {
  openDialog(scope, `What can ${midSentence(caller)} see?`, (dialog) => {
    dialog.width = "wide";
    const project = select(projects, { "aria-label": "Project", onchange: () => files.reload() });
    const filter = search("Find a file", () => files.reload());
    const load = () =>
      dialog.call("visible_files", { project: project.value, caller: caller.name, containing: filter.value });
    const files = dialog.live(["projects"], load, draw);
    return [h(".toolbar", project, filter), files];
  });
}

function draw({ allow, visible, visible_count, hidden, hidden_count }) {
  const reaches = allow.includes("read") || allow.includes("ask");
  const verdict = allow.includes("read")
    ? notice(
        "good",
        "It can read the files on the left.",
        "To hide more, list them in a .kithnetignore file in the project.",
      )
    : reaches
      ? notice(
          "good",
          "It cannot read files, but it can ask.",
          "An answer can quote any file on the left, and none on the right.",
        )
      : notice(
          "plain",
          "It can see no file of this project.",
          "Were you to let it ask or read, it would reach the files on the left.",
        );
  return [
    verdict,
    allow.includes("read") &&
      allow.includes("task") &&
      h("p.detail", "As it may read and file tasks, it can also read the tasks in .agent/tasks."),
    h(
      ".columns",
      column(
        "read",
        reaches ? "Visible" : "Would be visible",
        visible_count,
        visible.map((path) => h("li", h("code", path))),
      ),
      column(
        "hidden",
        "Hidden",
        hidden_count,
        hidden.map(({ path, reason }) => h("li", h("code", path), h("span.detail", reason))),
      ),
    ),
  ];
}

function column(name, title, count, items) {
  const more = count - items.length;
  return h(
    ".card.files",
    h("h3", icon(name), title, h("span.detail", count.toLocaleString())),
    h(
      "ul.scrolls",
      { tabindex: 0, "aria-label": `${title} files`, key: name },
      items,
      more > 0 && h("li.detail", `${more.toLocaleString()} more. Search to find one.`),
      count === 0 && h("li.detail", "None"),
    ),
  );
}
