// The AI clients on this machine, and whether each is connected.

import { button, toast } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { listed, shortPath } from "../lib/format.js";
import { call, Problem } from "../lib/hub.js";
import { row, state, tile } from "../lib/widgets.js";

const STATES = {
  connected: ["Connected", "good"],
  present: ["Not connected", "plain", "Connect"],
  disconnected: ["Not connected", "plain", "Connect"],
  stale: ["Points to an old Kithnet", "warn", "Repair"],
  foreign: ["Uses another Kithnet", "warn", "Use this one"],
  broken: ["Its settings cannot be read", "bad"],
};

/** `undo` is the word for disconnecting. */
export function clientList(scope, undo) {
  async function change(operation, client) {
    const { clients } = await call(operation, { clients: [client] });
    list.reload();
    const failed = clients.find((outcome) => outcome.error);
    if (failed) throw new Problem(failed.error);
    toast(
      `${clients[0]?.title ?? client} is ${operation === "connect_clients" ? "connected" : "disconnected"}. ${clients[0]?.restart ?? ""}`,
    );
  }

  function clientRow({ client, title, path, state: found, error }) {
    const [text, tone, remedy] = STATES[found];
    const offer = (verb, operation, look) =>
      button(verb, () => change(operation, client), { look, label: `${verb} ${title}`, key: path });
    return row(
      tile("plug", tone),
      h("span.line", title, state(text, tone)),
      error ? `${error.message} ${error.advice}` : h("span.path", shortPath(path)),
      found === "connected" && offer(undo, "disconnect_clients", "plain.small"),
      remedy && offer(remedy, "connect_clients", "primary.small"),
    );
  }

  function draw({ clients }) {
    const [absent, present] = [
      clients.filter((each) => each.state === "absent"),
      clients.filter((each) => each.state !== "absent"),
    ];
    return [
      present.length
        ? h(".card", present.map(clientRow))
        : h(
            "p.card.padded",
            "No AI client that Kithnet knows is installed here. For an entry to paste into any other MCP client, run: kithnet setup --dry-run",
          ),
      absent.length > 0 && h("p.detail", `Not found on this machine: ${listed(absent.map((each) => each.title))}.`),
    ];
  }

  const list = scope.live([], () => scope.call("clients"), draw);
  // Their files are not the hub's, so it does not hear when they change.
  addEventListener("focus", list.reload, { signal: scope.signal });
  return list;
}
