// MCP servers: those hosted here, and those that other devices share.

import { button } from "../lib/controls.js";
import { confirm } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { capital, counted, moment } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { actions, badge, emptyCard, header, notice, row, section, state, tile } from "../lib/widgets.js";
import { loadCallers, MINE } from "../parts/callers.js";
import { addServer, importServers } from "../parts/server-adding.js";
import { groupServers, reviewServer, shareServer } from "../parts/server-use.js";

const TONES = {
  running: "good",
  online: "good",
  starting: "busy",
  failed: "bad",
  unresponsive: "warn",
  unhealthy: "warn",
};

export default function servers(page) {
  const unfolded = new Set();

  async function share(server, first) {
    const callers = await loadCallers(page, [MINE.name, ...server.grants.map((grant) => grant.caller)]);
    shareServer(page, server, callers, first);
  }

  function flip(address) {
    if (!unfolded.delete(address)) unfolded.add(address);
    list.redraw();
  }

  function card(server, everyServer) {
    const { name, address, device, health, tools, grants, last_error } = server;
    const [open, held] = [unfolded.has(address), tools.filter((tool) => !tool.called).length];
    const namesakes = everyServer.filter((each) => each.name.toLowerCase() === name.toLowerCase());
    const small = (text, work, look = "plain") =>
      button(text, work, { look: `${look}.small`, key: `${text} ${address}` });
    const remove = () =>
      confirm(page, `Remove ${name}?`, "It stops, and its grants and secrets are deleted.", "Remove", () =>
        call("remove_server", { server: name }),
      );
    const grant = ({ caller, tools }) =>
      small(
        `${caller === MINE.name ? MINE.title : caller}: ${tools ? counted(tools.length, "tool") : "all tools"}`,
        () => share(server, caller),
        "chip",
      );
    return h(
      ".card.server",
      { role: "group", "aria-label": address },
      row(
        tile("server", TONES[health] === "bad" ? "bad" : "brand"),
        h(
          "span.line",
          h("h3", device ? address : name),
          state(capital(health), TONES[health]),
          server.grouped && badge("Fails over"),
        ),
        device ? `Shared by ${device}` : h("span.path.clipped", { title: server.target }, server.target),
        namesakes.length > 1 && small("Fail over…", () => groupServers(page, namesakes), "quiet"),
        held > 0 && small(`Review ${counted(held, "tool")}`, () => reviewServer(page, server), "primary"),
        device &&
          !server.own &&
          held < tools.length &&
          small("Stop using", () => call("accept_server", { server: address, digests: [] }), "quiet"),
        !device && [small("Remove…", remove, "quiet"), small("Share…", () => share(server))],
      ),
      last_error &&
        health !== "running" &&
        h(".row", notice("bad", `It failed at ${moment(server.last_error_at)}`, last_error)),
      h(
        ".row.strip",
        button(counted(tools.length, "tool"), () => flip(address), {
          look: "quiet.small",
          icon: open ? "up" : "down",
          key: `tools ${address}`,
          "aria-expanded": open,
        }),
        h(".grow"),
        !device &&
          actions(
            h("span.detail", grants.length ? "Shared with" : "Only sessions on this machine use it"),
            grants.map(grant),
          ),
      ),
      open && tools.map(toolRow),
    );
  }

  function toolRow({ name, called, description, listed, pinned }) {
    const pin = () => call("pin_tool", { tool: called, pinned: !pinned });
    return row(
      null,
      h("code", called ?? name),
      description.slice(0, 400),
      !called ? badge("Not accepted", "warn") : !listed && badge("Found by search"),
      called &&
        button(pinned ? "Pinned" : "Pin", pin, {
          icon: "pin",
          look: pinned ? "chip.small" : "quiet.small",
          label: `${pinned ? "Pinned" : "Pin"} ${called}`,
          key: called,
          title: "A pinned tool is always listed to sessions",
        }),
    );
  }

  async function load() {
    const [{ servers }, { devices }] = await Promise.all([page.call("servers"), page.call("devices")]);
    return servers.map((server) => ({
      ...server,
      own: devices.some(({ name, mine }) => mine && name === server.device),
    }));
  }

  function draw(servers) {
    if (!servers.length) {
      return emptyCard(
        "server",
        "No servers yet",
        "Host an MCP server here once, such as a database or your local models, and use it from every session on every device that you choose.",
      );
    }
    const group = (title, these) =>
      these.length > 0 &&
      section(
        title,
        null,
        these.map((server) => card(server, servers)),
      );
    return [
      group(
        "On this device",
        servers.filter((each) => !each.device),
      ),
      group(
        "From other devices",
        servers.filter((each) => each.device),
      ),
    ];
  }

  const list = page.live(["servers"], load, draw, ".stack.loose");
  return [
    header(
      "Servers",
      "MCP servers that your sessions can call, here and on other devices.",
      button("Import", () => importServers(page)),
      button("Add a server", () => addServer(page), { icon: "plus", look: "primary" }),
    ),
    list,
  ];
}
