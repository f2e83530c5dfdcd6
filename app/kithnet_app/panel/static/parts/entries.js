// Entries of the activity log, as sentences.

import { h } from "../lib/dom.js";
import { capital, dollars, duration, time } from "../lib/format.js";
import { badge, tile } from "../lib/widgets.js";
import { OWNER } from "./peers.js";

// What was done to the project, and with which icon.
const OPERATIONS = {
  ask: ["asked", "ask"],
  read_file: ["read", "read"],
  list_directory: ["listed", "folder"],
  get_file_outline: ["outlined", "read"],
  get_changes: ["saw the changes in", "read"],
  get_agent_instructions: ["read the instructions of", "read"],
  file_task: ["filed a task in", "task"],
  list_tasks: ["listed the tasks of", "task"],
  read_task: ["read a task of", "task"],
  update_task: ["updated a task of", "task"],
  run: ["ran a job in", "run"],
  search: ["searched", "read"],
  find: ["looked for files in", "folder"],
  send_message: ["wrote to", "message"],
  call_tool: ["called", "server"],
};
const KINDS = {
  refusal: ["lock", "bad"],
  attention: ["wake", "warn"],
  connection: ["device"],
  discovery: ["web"],
  pairing: ["key"],
  owner: ["person"],
  hub: ["overview"],
};

const described = ({ operation }) =>
  Object.hasOwn(OPERATIONS, operation) ? OPERATIONS[operation] : [operation.replaceAll("_", " "), "activity"];

/** A call in a few words, without its caller. */
export const deed = (entry) => `${entry.kind === "refusal" ? "was refused" : described(entry)[0]} ${entry.project}`;

export function entryRow(entry) {
  const { kind, caller, project, outcome, duration_ms, cost_usd } = entry;
  const isCall = entry.operation && (kind === "call" || kind === "refusal");
  const fine = /^(ok|done|queued|notified|read)\b/.test(outcome);
  const [picture, tone] = KINDS[kind] ?? [described(entry)[1], fine ? "brand" : "warn"];
  let title, detail;
  if (isCall) {
    title = [
      h("strong", caller === OWNER ? "You" : caller),
      kind === "refusal" ? " was refused " : ` ${described(entry)[0]} `,
      h("strong", project),
    ];
    detail = [entry.detail, !fine && outcome];
  } else if (caller && (kind === "attention" || kind === "connection")) {
    title = [h("strong", caller), entry.operation === "tasks" ? " has a task: " : " ", entry.detail];
    detail = [project];
  } else {
    title = capital(entry.detail);
    detail = [project, caller, outcome];
  }
  return h(
    "li.row.entry",
    tile(picture, tone),
    h(".grow", h("div", title), h(".detail", detail.filter(Boolean).join(" · "))),
    cost_usd > 0 && badge(dollars(cost_usd)),
    duration_ms !== null && h("span.detail.took", duration(duration_ms)),
    time(entry.at),
  );
}
