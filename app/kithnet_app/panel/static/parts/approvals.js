// What jobs are waiting for the owner to allow.

import { button } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { counted, moment } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { exact } from "../lib/text.js";
import { actions, notice, tile, verbatim } from "../lib/widgets.js";

const WISHES = { start: "start a job in", in_place: "edit the folder of", command: "run a command in" };
const GLANCE = { lines: 8, characters: 800 };

export const commandText = (command, label) => verbatim(exact(command), label, "code.whole.command");

/** Beside the buttons, since padding can push the start of a request out of sight of them. */
function lengthNotice(text) {
  const lines = text.split("\n").length;
  const size = `${counted(lines, "line")} and ${counted(text.length, "character")}`;
  const long = lines > GLANCE.lines || text.length > GLANCE.characters;
  return long && notice("warn", `This request has ${size}. Read it from its start.`);
}

export function approvalCard({ id, kind, caller, project, text, warning, expires_at }) {
  const answer = (verb, verdict, look) =>
    button(verb, () => call("answer_approval", { id, ...verdict }), { look, once: true, key: `${verb} ${id}` });
  return h(
    ".card.approval",
    { role: "group", "aria-label": `Approval ${id}` },
    tile("wake", "warn"),
    h(
      ".grow.stack",
      h("p", h("strong", caller), ` wants to ${WISHES[kind]} `, h("strong", project)),
      // All of it, with no scrolling: the end of a command must not be out of sight.
      kind === "command" ? commandText(text, `Request ${id}`) : verbatim(text, `Request ${id}`, "prose.whole"),
      lengthNotice(text),
      h(
        ".line.wraps",
        h("p.detail.grow", `${warning} Denied by itself at ${moment(expires_at)}.`),
        actions(
          answer("Deny", { allow: false }),
          kind === "command" && answer("Always allow", { allow: true, always: true }),
          answer("Approve", { allow: true }, "primary"),
        ),
      ),
    ),
  );
}
