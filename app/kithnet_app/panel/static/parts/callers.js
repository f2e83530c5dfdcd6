// Everyone who can be given a grant.

import { all } from "../lib/scope.js";

export const LOCAL = "local";
export const CALLER_TOPICS = ["devices", "web"];
export const MINE = {
  name: "mine",
  title: "All your devices",
  kind: "Unless said otherwise",
  icon: "sharing",
  own: true,
};

export const midSentence = ({ name, title }) => (name === LOCAL ? "this machine" : title);

/** Each has a `name` for the hub, and a `title`, `kind` and `icon` for people. `granted` are names that hold a grant. */
export async function loadCallers(scope, granted = []) {
  const { devices, web } = await all({ devices: scope.call("devices"), web: scope.call("web_status") });
  const callers = [{ name: LOCAL, title: "This machine", kind: "Your sessions", icon: "device", own: true }];
  for (const { name, mine } of devices.devices) {
    callers.push({
      name,
      title: name,
      kind: mine ? "Your device" : "Someone else’s",
      icon: mine ? "device" : "person",
      own: mine,
    });
  }
  for (const { name } of web.connectors)
    callers.push({ name, title: name, kind: "Web connector", icon: "web", web: true });
  for (const name of new Set(granted)) {
    if (callers.some((caller) => caller.name === name)) continue;
    callers.push(
      name === MINE.name ? MINE : { name, title: name, kind: "One project’s sessions", icon: "folder", narrow: true },
    );
  }
  return callers;
}
