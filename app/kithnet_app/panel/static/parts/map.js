// The picture of this device, the others, and the calls between them.

import { button, link } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { capital, counted, moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, state, tile } from "../lib/widgets.js";
import { askProject } from "./ask.js";
import { manageDevice, presence } from "./device.js";
import { deed } from "./entries.js";
import { addFolderButton, editProject } from "./projects.js";

const SHOWN_HERE = 7;
const SHOWN_THERE = 3;
const SHOWN_SESSIONS = 3;

const comesFrom = (entry, name) => entry.caller === name || entry.caller.endsWith(`@${name}`);

export function drawMap(scope, { status, devices, connectors, projects, peers, calls }, unfolded) {
  function projectList(device, limit, nothing) {
    const there = peers.filter((peer) => peer.device === device);
    const sessions = (project) => there.filter((peer) => peer.address.startsWith(`${project.name}/`));
    const own = projects.filter((project) => project.device === device).map((project) => [project, sessions(project)]);
    own.sort((one, other) => other[1].length - one[1].length);
    const all = unfolded.has(device);
    return h(
      ".node-body",
      own.slice(0, all ? undefined : limit).map(([project, live]) => projectItem(project, live)),
      own.length === 0 && h("p.detail", nothing),
      own.length > limit &&
        button(all ? "Show fewer" : `${own.length - limit} more`, () => unfolded.flip(device), {
          look: "link",
          key: `more ${device}`,
        }),
    );
  }

  function projectItem(project, sessions) {
    const seen = project.remarks.includes("seen, not added");
    const note = seen ? "not added" : project.allowed.includes("ask") && "Ask";
    const onclick = () => (seen ? editProject(scope, { ...project, state: "seen" }) : askProject(scope, project));
    return h(
      ".project",
      h(
        "button.pick",
        { type: "button", key: project.address, "aria-label": `${project.address}${note ? `: ${note}` : ""}`, onclick },
        icon("folder"),
        h("span.grow.title.clipped", project.name),
        note && h(note === "Ask" ? "span.detail.on-hover" : "span.detail", note),
      ),
      sessions
        .slice(0, SHOWN_SESSIONS)
        .map((peer) =>
          h(
            "a.session",
            { href: `#sessions/${encodeURIComponent(peer.full)}`, key: peer.full },
            state(peer.address.split("/")[1].replace(/^\d+$/, "session $&"), "good"),
            h("span.detail.clipped", peer.summary || peer.client),
          ),
        ),
      sessions.length > SHOWN_SESSIONS &&
        h("a.session.detail", { href: "#sessions" }, counted(sessions.length - SHOWN_SESSIONS, "more session")),
    );
  }

  function wire(name, up) {
    const last = calls.find((entry) => comesFrom(entry, name));
    return h(
      `.wire.${up && !status.paused ? "up" : "down"}`,
      { "data-device": name },
      h(".cable"),
      last && h("p", h("span.clipped", capital(deed(last))), h("span.detail", moment(last.at))),
    );
  }

  const connectorRow = ({ name, signed_in }) => [
    wire(name, signed_in),
    h(
      "a.card.node.web",
      { href: "#web", key: `web ${name}` },
      h(
        ".row",
        tile("web", signed_in ? "brand" : "plain"),
        h(".grow", h("h2.clipped", name), h(".detail", "Web connector")),
      ),
    ),
  ];

  function deviceRow(device) {
    const paused = projects.some((project) => project.device === device.name && project.remarks.includes("paused"));
    return [
      wire(device.name, device.online),
      h(
        ".card.node",
        { role: "group", "aria-label": device.name },
        h(
          ".row",
          tile(device.mine ? "device" : "person", device.online ? "brand" : "plain"),
          h(
            ".grow",
            h("h2.clipped", device.name),
            h(
              ".line",
              paused && device.online ? state("Paused", "warn") : presence(device),
              badge(device.mine ? "Yours" : "Someone else’s"),
            ),
          ),
          button("", () => manageDevice(scope, device), {
            icon: "settings",
            look: "quiet",
            label: `Manage ${device.name}`,
          }),
        ),
        projectList(device.name, SHOWN_THERE, "It shares no project with you."),
      ),
    ];
  }

  const here = h(
    ".card.node.here",
    { role: "group", "aria-label": "This device" },
    h(".row", tile("device", "solid"), h(".grow", h("h2.clipped", status.name), h(".detail", "This device"))),
    projectList(null, SHOWN_HERE, "No projects yet."),
    h(".node-foot", addFolderButton(scope, "quiet.small")),
  );
  const vacancy = [
    h(".wire.down", h(".cable")),
    h(
      ".node.vacant",
      h("p.detail", "Your other machines and your teammates’ appear here."),
      link("Pair a device", "pair", { icon: "plus", look: "primary" }),
    ),
  ];
  return h(".map", here, h(".others", devices.length ? devices.map(deviceRow) : vacancy, connectors.map(connectorRow)));
}

/** Send a spark along the wire that a call came in by. It is laid over the map, which may be redrawn meanwhile. */
export function spark(frame, entry) {
  if (!entry.operation || !["call", "refusal"].includes(entry.kind) || matchMedia("(prefers-reduced-motion)").matches)
    return;
  const cable = [...frame.querySelectorAll(".wire[data-device]")].find((wire) =>
    comesFrom(entry, wire.dataset.device),
  )?.firstChild;
  if (!cable || frame.querySelectorAll(".spark").length > 12) return;
  const [from, origin] = [cable.getBoundingClientRect(), frame.getBoundingClientRect()];
  const dot = frame.appendChild(h(`span.spark.${entry.kind === "refusal" ? "bad" : "brand"}`));
  const at = (x) => ({ transform: `translate(${x - origin.x}px, ${from.y + 1 - origin.y}px)` });
  dot.animate([at(from.right), at(from.left)], { duration: 700, easing: "ease-in-out" }).onfinish = () => dot.remove();
}
