// Turning the web on, and letting clients in.

import { copyButton, toast } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { choice, field, input, radio } from "../lib/fields.js";
import { call } from "../lib/hub.js";
import { notice } from "../lib/widgets.js";
import { shareChooser } from "./grant.js";

export const copyable = (text, what) => h(".secret", h("code", text), copyButton(text, what));

/** `now` is the status of a web that is on. The dialog starts from it, so that a change opens nothing unasked. */
export function turnOn(scope, now) {
  openDialog(scope, "How should the web reach this machine?", (dialog) => {
    dialog.width = "medium";
    const quick = !now || now.tunnel?.name === "quick";
    const address = !quick && now.public && now.url ? new URL(now.url).origin : "";
    const tunnel = input({ required: true, value: quick ? "" : now.tunnel?.name });
    const url = input({ required: true, placeholder: "https://desk.example.com", value: address });
    const port = input({ inputmode: "numeric", placeholder: "The usual one", value: now?.port });
    const ways = [
      [
        "A quick tunnel",
        "Needs cloudflared, and no account. Its address ends with this run of Kithnet.",
        () => [],
        () => ({ tunnel: "quick" }),
      ],
      [
        "A named Cloudflare tunnel",
        "One that you have made. Its address lasts.",
        () => [field("Tunnel name", tunnel), field("Its public address", url)],
        () => ({ tunnel: tunnel.value, url: url.value }),
      ],
      [
        "My own tunnel or proxy",
        "Such as Tailscale Funnel.",
        () => field("Its public address", url),
        () => ({ url: url.value }),
      ],
      ["Only this machine", "For local clients that speak HTTP.", () => [], () => ({})],
    ];
    const fields = h(".columns");
    let plan;
    const choose = ([, , controls, planned]) => {
      plan = planned;
      fill(fields, controls(), field("Local port", port));
    };
    const first = quick ? 0 : now.tunnel ? 1 : now.public ? 2 : 3;
    choose(ways[first]);
    const work = () => call("web_on", { ...plan(), port: port.value.trim() || null });
    dialog.submit = { text: now ? "Save" : "Turn on", work };
    const option = (way, index) =>
      choice(
        radio("way", index === first, () => choose(way)),
        way[0],
        way[1],
      );
    return [h("fieldset.choices", h("legend.unseen", "Way"), ways.map(option)), fields];
  });
}

export async function consent(scope, code) {
  const asking = await call("web_look_up", { code });
  openDialog(scope, "Let this client in?", (dialog) => {
    dialog.width = "medium";
    const [name, chooser] = [input({ value: asking.name, required: true }), shareChooser(dialog)];
    const letIn = async () =>
      toast(`${(await call("web_consent", { code, name: name.value, projects: chooser.shares() })).name} is let in.`);
    dialog.submit = { text: "Let it in", work: letIn };
    return [
      notice(
        "warn",
        `Access goes to ${asking.returns_to}`,
        `It calls itself “${asking.client}”. Go on only if you started this yourself, just now.`,
      ),
      field("Name", name, "An existing connector’s name gives it that one’s place and grants."),
      chooser,
    ];
  });
}

export function makeToken(scope) {
  openDialog(scope, "Make a token", (dialog) => {
    const name = input({ required: true, placeholder: "phone" });
    dialog.submit = {
      text: "Make it",
      work: async () => showToken(scope, await call("web_token", { name: name.value })),
    };
    return [
      h("p.detail", "For a client that takes an Authorization header and cannot sign in."),
      field("Connector name", name, "A name that is in use gets a new token, and its earlier ones end."),
    ];
  });
}

function showToken(scope, { name, token, replaced }) {
  openDialog(scope, `The token of ${name}`, (dialog) => {
    dialog.width = "medium";
    return [
      copyable(token, "the token"),
      h(
        "p.detail",
        `It is not shown again. ${replaced ? "Its earlier tokens have ended." : "It reaches nothing until you share with it."}`,
      ),
    ];
  });
}
