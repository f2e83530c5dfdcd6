// The sidebar's menu: the screens, what waits on each, and how this device is.

import { link } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { all } from "../lib/scope.js";
import { counter, state } from "../lib/widgets.js";
import { OWNER } from "./peers.js";

const MENU = [
  [
    ["overview", "Overview", "overview"],
    ["sharing", "Sharing", "sharing"],
    ["activity", "Activity", "activity"],
  ],
  [
    ["sessions", "Sessions", "message"],
    ["tasks", "Tasks", "task"],
    ["jobs", "Jobs", "run"],
  ],
  [
    ["servers", "Servers", "server"],
    ["clients", "AI clients", "plug"],
    ["web", "Web access", "web"],
  ],
  [
    ["settings", "Settings", "settings"],
    ["doctor", "Doctor", "doctor"],
  ],
];

/** `current()` names the screen that is showing. */
export function liveMenu(scope, current) {
  const load = () =>
    all({
      status: scope.call("status"),
      jobs: scope.call("jobs", { count: 0 }),
      unread: scope.call("unread"),
      web: scope.call("web_waiting"),
    });
  return scope.live(["status", "approvals", "messages", "web"], load, (data) => drawMenu(data, current()), ".menu");
}

function drawMenu({ status, jobs, unread, web }, current) {
  const counts = {
    jobs: jobs.approvals.length,
    web: web.waiting.length,
    sessions: unread.sessions[OWNER] + unread.held,
  };
  const item = ([name, text, picture]) =>
    h(
      "a",
      { href: `#${name}`, key: name, "aria-current": name === current ? "page" : null },
      icon(picture),
      h("span.grow", text),
      counter(counts[name], "waiting"),
    );
  const linked = status.devices
    ? `${status.devices_online} of ${counted(status.devices, "device")} online`
    : "No devices paired";
  const health = status.paused
    ? state("Paused", "warn")
    : status.fault
      ? state("Off the network", "bad")
      : state(linked, status.devices && !status.devices_online ? "plain" : "good");
  return [
    h(
      "nav",
      { "aria-label": "Screens" },
      MENU.map((group) => h(".group", group.map(item))),
    ),
    link("Pair a device", "pair", { icon: "plus", look: "on-dark" }),
    h(".whoami", h("strong", status.name), health),
  ];
}
