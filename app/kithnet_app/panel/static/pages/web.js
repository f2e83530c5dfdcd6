// Reaching Kithnet from claude.ai and other web clients.

import { button, link } from "../lib/controls.js";
import { confirm } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { field, form, input } from "../lib/fields.js";
import { counted, dollars, listed, moment } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { emptyCard, header, notice, row, section, state, tile } from "../lib/widgets.js";
import { consent, copyable, makeToken, turnOn } from "../parts/web-dialogs.js";

const SHOWN_WAITING = 5;

export default function web(page) {
  const code = input({ required: true, placeholder: "XXXX-XXXX", maxlength: 40, class: "code-entry small" });
  const lookUp = async () => {
    await consent(page, code.value);
    code.value = "";
  };
  // Outside the live parts, so that a request that comes meanwhile does not wipe what is being typed.
  const entry = form(
    ".card.padded.stack",
    lookUp,
    h(
      ".line.ends",
      h(".grow", field("The code that your browser shows", code)),
      button("Continue", null, { look: "primary" }),
    ),
    h(
      "p.detail",
      "Add the address above as a custom connector in your client. Its sign-in page then shows a code, and can grant nothing by itself.",
    ),
    h(".outlet"),
  );
  const load = () => page.call("web_status");
  const admitting = section(
    "Let a client in",
    null,
    entry,
    page.live(["web"], () => page.call("web_waiting"), drawWaiting),
  );
  admitting.hidden = true;

  function drawService(status) {
    const { on, fault, url, paused } = status;
    admitting.hidden = !url;
    if (!on) {
      return emptyCard(
        "web",
        "Web access is off",
        "Turn it on to ask your projects questions from claude.ai, on any computer or your phone. Each client must be let in here, and gets only what you share.",
        button("Turn on…", () => turnOn(page), { look: "primary" }),
      );
    }
    const [word, tone, advice] = health(status);
    return h(
      ".card.padded.stack",
      h(
        ".line",
        tile("web", "solid"),
        h(".grow", h(".line", h("h2", "Web access is on"), state(word, tone)), h(".detail", advice)),
        button("Change…", () => turnOn(page, status), { look: "quiet" }),
        button("Turn off", () => call("web_off")),
      ),
      url && copyable(url, "the address"),
      fault && notice("bad", fault.message, fault.advice),
      paused && notice("warn", "Kithnet is paused, and refuses every call."),
    );
  }

  function connectorRow({
    name,
    returns_to,
    signed_in,
    used_at,
    spent_today_usd,
    daily_budget_usd,
    projects,
    servers,
  }) {
    const reach = [...Object.keys(projects), ...Object.keys(servers).map((server) => `the server ${server}`)];
    const revoke = () =>
      confirm(page, `Revoke ${name}?`, "Its tokens, grants, questions and jobs end at once.", "Revoke", () =>
        call("web_revoke", { name }),
      );
    const facts = [
      returns_to ?? "By token",
      used_at ? `last call ${moment(used_at)}` : "no call yet",
      `${dollars(spent_today_usd)} of ${dollars(daily_budget_usd)} today`,
    ];
    return row(
      tile("web", signed_in ? "brand" : "plain"),
      h("span.line", name, signed_in ? state("Signed in", "good") : state("Signed out")),
      [
        h("p", facts.join(" · ")),
        h(
          "p",
          reach.length > 4
            ? `May use ${reach.length} projects and servers`
            : `May use ${listed(reach) || "nothing yet"}`,
        ),
      ],
      link("Sharing", "sharing", { look: "quiet.small" }),
      button("Revoke…", revoke, { look: "danger.small", label: `Revoke… ${name}` }),
    );
  }

  const drawConnectors = ({ on, connectors }) =>
    (on || connectors.length > 0) &&
    section(
      "Connectors",
      button("Make a token", () => makeToken(page), { look: "link" }),
      connectors.length
        ? h(".card", connectors.map(connectorRow))
        : h("p.card.padded.detail", "No client has been let in yet."),
    );

  return [
    header("Web access", "Reach your projects from claude.ai and other web clients."),
    page.live(["web", "status"], load, drawService),
    admitting,
    page.live(["web", "status", "projects", "servers"], load, drawConnectors),
  ];
}

function health({ fault, tunnel, public: isPublic, port }) {
  if (fault) return ["Failed", "bad", "It could not be started."];
  if (tunnel && tunnel.state !== "up")
    return [`Tunnel ${tunnel.state}`, tunnel.state === "down" ? "bad" : "busy", tunnel.trouble];
  if (tunnel && !isPublic)
    return ["No address", "warn", "The tunnel is up, but its public address is not known. Give it under Change."];
  if (tunnel)
    return [
      "Tunnel up",
      "good",
      tunnel.name === "quick" ? "This address ends with this run of Kithnet." : `By the tunnel ${tunnel.name}.`,
    ];
  if (isPublic) return ["Listening", "good", `Your tunnel or proxy must lead to http://127.0.0.1:${port}`];
  return ["This machine only", "plain", "claude.ai needs a tunnel to reach it."];
}

function drawWaiting({ waiting }) {
  const deny = (text, id) => button(text, () => call("web_deny", { id }), { look: "plain.small", key: `deny ${id}` });
  const asking = ({ id, client, returns_to }) =>
    row(
      tile("wake", "warn"),
      `A browser is showing a code for ${returns_to}`,
      `It calls itself “${client}”. Ignore it unless you started it.`,
      deny("Deny", id),
    );
  const more = waiting.length - SHOWN_WAITING;
  return (
    waiting.length > 0 &&
    h(
      ".card",
      waiting.slice(0, SHOWN_WAITING).map(asking),
      more > 0 && row(null, counted(more, "more is waiting", "more are waiting"), "", deny("Deny all", null)),
    )
  );
}
