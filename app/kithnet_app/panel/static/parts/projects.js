// Adding, renaming and removing projects.

import { button, pick, toast } from "../lib/controls.js";
import { confirm, openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { field, input } from "../lib/fields.js";
import { shortPath } from "../lib/format.js";
import { abilities, call } from "../lib/hub.js";
import { icon } from "../lib/icons.js";
import { row, tile } from "../lib/widgets.js";

async function add(path, name) {
  const project = await call("add", { path, name });
  toast(`Added ${project.name}.`);
}

export const addFolderButton = (scope, look = "primary") =>
  button("Add a folder", () => addFolder(scope), { icon: "plus", look });

/** A project that a session has opened, one click from being added. */
export const addSeenButton = (project) =>
  button("Add", () => add(project.path), { label: `Add ${project.name}`, look: "plain.small" });

export const projectRow = (project, ...controls) =>
  row(tile("folder"), project.name, h("span.path", shortPath(project.path)), ...controls);

async function addFolder(scope) {
  const picked = abilities.has("pick_folder") ? await call("pick_folder") : "~";
  if (picked === null) return;
  // What the hub refuses, such as a name that is taken, can be put right in the dialog.
  if (picked === "~") browse(scope, picked);
  else await add(picked).catch(() => browse(scope, picked, true));
}

function browse(scope, start, submitAtOnce = false) {
  const path = input({ value: start, required: true, oninput: () => list.reload() });
  const name = input({ placeholder: "The folder’s own" });
  let list;
  const enter = (folder) => () => {
    path.value = folder;
    path.focus();
    list.reload();
  };
  const draw = (found) => [
    found?.parent && pick("..", false, enter(found.parent), icon("up"), "Up one level"),
    Object.entries(found?.folders ?? {}).map(([title, folder]) =>
      pick(folder, false, enter(folder), icon("folder"), title),
    ),
    !found && h("p.detail.padded", "There is no such folder."),
  ];
  openDialog(scope, "Add a folder", (dialog) => {
    const locate = () => dialog.call("folders", { path: path.value });
    list = dialog.live([], () => locate().catch(() => null), draw, ".card.folders");
    dialog.submit = { text: "Add", work: async () => add((await locate()).path, name.value || null) };
    return [field("Folder", path), list, field("Project name", name, "How sessions will address it.")];
  });
  if (submitAtOnce) path.form.requestSubmit();
}

export function editProject(scope, project) {
  openDialog(scope, project.name, (dialog) => {
    const name = input({ value: project.name, required: true });
    const remove = async () => {
      await call("remove", { project: project.name });
      dialog.end();
    };
    const consequence = "Its grants end, and nobody can reach it any more. The folder itself is not touched.";
    dialog.extra = button("Remove…", () => confirm(dialog, `Remove ${project.name}?`, consequence, "Remove", remove), {
      look: "danger",
    });
    dialog.submit = {
      text: project.state === "seen" ? "Add" : "Save",
      work: () => call("add", { path: project.path, name: name.value }),
    };
    return [h("p.path", project.path), field("Project name", name, "How sessions address it.")];
  });
}
