// Settings. The hub judges each value; this only names and explains them.

import { act, button, toast } from "../lib/controls.js";
import { fill, h, newId } from "../lib/dom.js";
import { input, toggle } from "../lib/fields.js";
import { capital } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { actions, header, row, section } from "../lib/widgets.js";
import { loginRow } from "../parts/login.js";

// By group: each setting's title, meaning and unit. One that is not named here shows under "More".
const GROUPS = {
  "This device": {
    name: ["Name", "What other devices call this one when you pair."],
    listen: ["Address to listen on", "For paired devices. No port is open until you first pair."],
    discovery: ["Find devices nearby", "When off, only typed and remembered addresses are used."],
  },
  Spending: {
    max_budget_usd: ["Per question", "A question stops when it has cost this much.", "USD"],
    job_budget_usd: ["Per job", "A job stops when it has cost this much.", "USD"],
    daily_budget_usd: ["Per day, for each outside caller", "Someone else’s device, or a web connector.", "USD"],
    own_daily_budget_usd: ["Per day, for your own devices", "All of them together.", "USD"],
  },
  "Questions and jobs": {
    model: ["Model", "Empty for the one that Claude Code uses."],
    claude_path: ["Claude Code program", "Empty to have it found."],
    claude_env: ["Extra variables", "Names to pass on to runs, such as an API key to bill."],
    max_concurrent: ["At the same time", "Any more wait their turn.", "runs"],
    ask_timeout: ["Time for a question", "It is stopped after this long.", "seconds"],
    job_timeout: ["Time for a job", "It is stopped after this long.", "seconds"],
    approval_timeout: ["Time for you to approve", "After this, the answer is no.", "seconds"],
    handle_after: ["Longest wait in a client", "A slower call becomes a job that the session checks on.", "seconds"],
  },
  "Hosted servers": {
    server_idle: ["Stop when idle for", "It starts again at the next call.", "seconds"],
    server_start_timeout: ["Time to start", "A first start may have to download.", "seconds"],
    server_check: ["Health check every", "While it is running.", "seconds"],
  },
  Messages: {
    max_chain: ["Longest exchange", "Past this many with no person in between, messages are held.", "messages"],
    wakes_per_hour: ["Wake-ups in an hour", "For each session.", "at most"],
    wakes_per_day: ["Wake-ups in a day", "For each session.", "at most"],
  },
  "Session summaries": {
    summary_url: ["Model address", "A model that sums up what a session is doing. Empty to use git’s facts alone."],
    summary_model: ["Model name", "As that address knows it."],
    summary_key_env: ["Variable with its key", "The name of the variable, not the key."],
  },
};

export default function settings(page) {
  const rows = new Map();

  // Rows are made once and then only updated, so that a change elsewhere never wipes what is being typed.
  function update(inForce) {
    if (!rows.size) {
      const known = Object.assign({}, ...Object.values(GROUPS));
      const more = Object.keys(inForce.values)
        .filter((key) => !(key in known))
        .map((key) => [key, [capital(key.replaceAll("_", " ")), h("code", key)]]);
      const groups = Object.entries({ ...GROUPS, More: Object.fromEntries(more) }).filter(
        ([, group]) => Object.keys(group).length,
      );
      const make = ([key, words]) => rows.set(key, settingRow(key, words, inForce)).get(key);
      fill(
        body,
        groups.map(([title, group], index) =>
          section(
            title,
            null,
            h(
              ".card",
              Object.entries(group)
                .filter(([key]) => key in inForce.values)
                .map(make),
              index === 0 && login,
            ),
          ),
        ),
      );
    }
    rows.forEach((each) => each.update(inForce));
  }

  const [body, login] = [h(".stack.loose"), loginRow(page)];
  return [
    header("Settings", "A change is saved when you leave its field, and applies at once."),
    page.live(["settings"], () => page.call("settings"), update),
    body,
  ];
}

function settingRow(key, [title, meaning, unit], first) {
  const [id, outlet] = [newId(), h(".outlet")];
  const disabled = first.from_environment.includes(key);
  const isSwitch = typeof first.values[key] === "boolean";
  let saved;

  async function save(value) {
    try {
      const inForce = await call("set_setting", { key, value });
      control.removeAttribute("aria-invalid");
      saved = undefined;
      element.update(inForce);
      toast(`Saved: ${title}.`);
    } catch (error) {
      if (!isSwitch) control.setAttribute("aria-invalid", "true");
      error.message = capital(error.message.replace(`Not a valid setting: ${key}: `, ""));
      throw error;
    }
  }

  outlet.id = `${id}-problem`;
  const control = isSwitch
    ? toggle(title, first.values[key], (on) => save(String(on)), { id, disabled })
    : input({
        id,
        disabled,
        "aria-describedby": outlet.id,
        inputmode: unit && "decimal",
        onchange: () => act(control, () => save(control.value.trim()), outlet),
      });
  const reset = button("Reset", () => save("").then(() => fill(outlet)), { look: "link", label: `Reset ${title}` });
  const element = h(
    ".setting",
    row(
      null,
      h("label", { for: id }, title),
      disabled ? ["Set by ", h("code", `KITHNET_${key.toUpperCase()}`), " in the environment."] : meaning,
      actions(reset, isSwitch ? control : h(unit ? ".unit" : ".plain-value", control, unit && h("span.detail", unit))),
    ),
    outlet,
  );
  element.update = ({ values, defaults }) => {
    const text = String(values[key]);
    if (isSwitch) control.checked = values[key];
    else if (saved === undefined || control.value === saved) control.value = text;
    saved = text;
    reset.hidden = disabled || isSwitch || text === String(defaults[key]);
  };
  return element;
}
