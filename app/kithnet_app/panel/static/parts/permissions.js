// The permissions in plain words, and the controls for choosing them.

import { h } from "../lib/dom.js";
import { choice, switchBox } from "../lib/fields.js";
import { icon } from "../lib/icons.js";
import { tile } from "../lib/widgets.js";

const PERMISSIONS = {
  ask: [
    "Ask",
    "Put questions to a read-only agent here, on your Claude account. Only answers leave, but an answer can quote any visible file.",
  ],
  read: ["Read", "Read and search the visible files, and see uncommitted changes."],
  task: ["File tasks", "Leave tasks for this project’s sessions to pick up."],
  message: ["Message", "See the sessions that work here, and write to them."],
  wake: ["Wake", "Let a message or a task start a turn in an idle session."],
  run: ["Run jobs", "Start Claude Code in a copy of the project. This amounts to running code as you."],
  in_place: ["Work in place", "Let a job edit the project’s own folder, not a copy."],
};
export const PRESETS = [
  ["Answers only", ["ask"], "They can ask questions. No files leave, only answers."],
  ["Ask and read", ["ask", "read"], "They can also read and search the visible files."],
  [
    "Work together",
    ["ask", "read", "task", "message", "wake"],
    "They can also file tasks, and message and wake your sessions.",
  ],
];
const isRisky = (name) => name === "run" || name === "in_place";
const tone = (name) => (isRisky(name) ? "warn" : "brand");

export const spelled = (allow) => allow.map((name) => PERMISSIONS[name][0]).join(", ") || "Nothing";
export const marks = (allow) =>
  h(
    "span.marks",
    allow.map((name) => h(`span.${tone(name)}`, { title: PERMISSIONS[name][0] }, icon(name))),
  );

export const legend = () =>
  h(
    ".card.legend",
    Object.entries(PERMISSIONS).map(([name, [title, meaning]]) =>
      h(".row", tile(name, tone(name)), h(".grow", h(".title", title), h(".detail", meaning))),
    ),
  );

/** A switch for each permission. The element's `chosen()` lists those that are on, and `choose(list)` sets them. */
export function permissionSwitches(allow) {
  const switches = new Map(Object.keys(PERMISSIONS).map((name) => [name, switchBox()]));
  const element = h(
    ".choices",
    [...switches].map(([name, control]) => choice(control, ...PERMISSIONS[name], tile(name, tone(name)))),
  );
  element.chosen = () => [...switches.keys()].filter((name) => switches.get(name).checked);
  element.choose = (names) => switches.forEach((control, name) => (control.checked = names.includes(name)));
  element.choose(allow);
  return element;
}
