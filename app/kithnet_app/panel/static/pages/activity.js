// Who did what, and what it cost.

import { button } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { search, segments, select } from "../lib/fields.js";
import { counted, dollars } from "../lib/format.js";
import { all } from "../lib/scope.js";
import { emptyCard, header, scroller, section } from "../lib/widgets.js";
import { loadCallers } from "../parts/callers.js";
import { entryRow } from "../parts/entries.js";

const ROWS = 60;
const MOST_ROWS = 2000;
const KINDS = {
  All: [],
  Calls: ["call"],
  Refused: ["refusal"],
  Devices: ["connection", "discovery", "pairing"],
  Changes: ["owner", "hub", "attention"],
};

export default function activity(page) {
  const wanted = { kinds: [], caller: "", project: "", text: "", count: ROWS };
  const want = (change) => {
    Object.assign(wanted, { count: ROWS }, change);
    log.reload();
  };

  function drawLog({ entries, more }) {
    if (!entries.length)
      return emptyCard(
        "activity",
        "Nothing matches",
        "Every call to a project on this device shows here as it happens.",
      );
    const earlier = () => want({ count: Math.min(MOST_ROWS, wanted.count + 4 * ROWS) });
    return [
      h("ul.card", { "aria-label": "Log" }, entries.map(entryRow)),
      more &&
        (wanted.count < MOST_ROWS
          ? button("Show earlier", earlier)
          : h("p.detail", "To reach further back, narrow the filters.")),
    ];
  }

  async function loadChoices() {
    const { callers, found } = await all({ callers: loadCallers(page), found: page.call("projects") });
    return { callers: callers.slice(1).map((each) => each.name), projects: found.projects.map((each) => each.name) };
  }

  const chooser = (key, label, anything, names) =>
    select([["", anything], ...names], {
      "aria-label": label,
      key,
      value: wanted[key],
      onchange: (event) => want({ [key]: event.target.value }),
    });
  const drawChoices = ({ callers, projects }) => [
    chooser("caller", "Caller", "Any caller", callers),
    chooser("project", "Project", "Any project", projects),
  ];
  const log = page.live(["activity"], () => page.call("search_log", wanted), drawLog);
  return [
    header("Activity", "Everything that was asked of this device, and what it cost."),
    page.live(["activity", "status"], () => page.call("spending"), drawSpending),
    section(
      "Log",
      null,
      h(
        ".toolbar",
        segments("Kind", Object.keys(KINDS), "All", (name) => want({ kinds: KINDS[name] })),
        page.live(["devices", "projects", "web"], loadChoices, drawChoices, ".contents"),
        search("Search the log", (event) => want({ text: event.target.value.slice(0, 300) })),
      ),
      log,
    ),
  ];
}

function meter(title, figure, part, tone) {
  const bar = h(`span.${tone}`);
  bar.style.width = `${Math.min(100, 100 * part)}%`;
  return h(".meter", h(".line", h("span.grow.title", title), h("span.detail", figure)), h(".track", bar));
}

function drawSpending({ accounts, callers }) {
  const account = ({ device, today_usd: spent, cap_usd: cap }) =>
    meter(
      device ?? "Your own devices",
      `${dollars(spent)} of ${dollars(cap)}`,
      cap ? spent / cap : 1,
      spent >= 0.8 * cap ? "warn" : "brand",
    );
  const caller = ({ caller, runs, usd }) =>
    meter(caller, `${dollars(usd)} · ${counted(runs, "run")}`, usd / callers[0].usd, "brand");
  return h(
    ".columns",
    section("Spent today, against the cap", null, h(".card.padded.stack.grow", accounts.map(account))),
    section(
      "By caller, last 30 days",
      null,
      scroller(
        ".card.padded.stack.spenders.grow",
        "Spending by caller",
        callers.length ? callers.map(caller) : h("p.detail", "Nothing yet. Only questions and jobs cost money."),
      ),
    ),
  );
}
