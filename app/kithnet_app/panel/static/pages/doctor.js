// Checks of everything that Kithnet depends on.

import { adviceLink, button, copyButton, problem } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { capital, counted } from "../lib/format.js";
import { header, notice, row, section, state, tile } from "../lib/widgets.js";

const LEVELS = {
  fault: ["close", "bad", "Fault"],
  warning: ["warning", "warn", "Warning"],
  note: ["info", "plain", "Note"],
  ok: ["check", "good", "Fine"],
};

export default function doctor(page) {
  const body = h(".stack.loose", { "aria-live": "polite" });

  async function examine() {
    fill(body, h(".card.padded", state("Checking. This can take a few seconds.", "busy")));
    try {
      const [{ checks }, status] = await Promise.all([page.call("doctor"), page.call("status")]);
      fill(body, draw(checks, status));
    } catch (error) {
      fill(body, problem(error));
    }
  }

  examine();
  return [
    header(
      "Doctor",
      "Tries everything that Kithnet depends on, and says how to mend what fails.",
      button("Check again", examine),
    ),
    body,
  ];
}

function draw(checks, { version, home }) {
  const of = (...levels) => levels.flatMap((level) => checks.filter((check) => check.level === level));
  const [faults, troubles] = [of("fault"), of("fault", "warning")];
  const report = [
    `Kithnet ${version}`,
    ...checks.map(({ level, name, message, fix }) => `${level} ${name}: ${message} ${fix}`.trim()),
  ].join("\n");
  const verdict = troubles.length
    ? `${counted(troubles.length, "thing needs", "things need")} a look`
    : "Everything works";
  return [
    notice(
      faults.length ? "bad" : troubles.length ? "warn" : "good",
      verdict,
      `Kithnet ${version}, in ${home}`,
      copyButton(report, "the report"),
    ),
    troubles.length > 0 && section("To look at", null, h(".card", troubles.map(checkRow))),
    section("In order", null, h(".card", of("ok", "note").map(checkRow))),
  ];
}

function checkRow({ name, level, message, fix }) {
  const [picture, tone, word] = LEVELS[level];
  return row(
    tile(picture, tone),
    [capital(name), h("span.unseen", `: ${word}`)],
    [message, fix && h("p.fix", fix)],
    adviceLink(fix),
  );
}
