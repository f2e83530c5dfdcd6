// The first screen: what needs the owner, the map, and the latest calls.

import { adviceLink, button, link } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { call, on } from "../lib/hub.js";
import { all } from "../lib/scope.js";
import { header, notice, section } from "../lib/widgets.js";
import { approvalCard } from "../parts/approvals.js";
import { entryRow } from "../parts/entries.js";
import { drawMap, spark } from "../parts/map.js";
import { loadPeers } from "../parts/peers.js";
import { heldNotice } from "../parts/thread.js";

const RECENT = 5;

export default function overview(page) {
  const unfolded = new Set();
  unfolded.flip = (device) => {
    if (!unfolded.delete(device)) unfolded.add(device);
    map.redraw();
  };
  // Another device may be slow to list its sessions, and the picture does not wait for it.
  let peers = [];
  const sessions = page.live(
    ["sessions"],
    () => loadPeers(page),
    (found) => {
      peers = found.peers;
      map.redraw();
    },
    ".contents",
  );

  async function loadMap() {
    const { status, paired, web, reach, log } = await all({
      status: page.call("status"),
      paired: page.call("devices"),
      web: page.call("web_status"),
      reach: page.call("list_projects"),
      log: page.call("search_log", { kinds: ["call", "refusal"], count: 200 }),
    });
    return {
      status,
      devices: paired.devices,
      connectors: web.on ? web.connectors : [],
      projects: reach.projects,
      calls: log.entries.filter((entry) => entry.operation),
    };
  }

  const map = page.live(["status", "devices", "web", "projects", "activity"], loadMap, (data) =>
    drawMap(page, { ...data, peers }, unfolded),
  );
  const frame = h(".map-frame", map, sessions);
  on("entry", (entry) => spark(frame, entry), page.signal);
  const loadNeeds = () =>
    all({ status: page.call("status"), jobs: page.call("jobs", { count: 0 }), unread: page.call("unread") });
  const loadRecent = () =>
    page.call("search_log", { kinds: ["call", "refusal", "connection", "pairing"], count: RECENT });
  return [
    header(
      "Overview",
      "Your devices, their projects and the sessions at work in them.",
      page.live(["status"], () => page.call("status"), pauseButton, ".contents"),
    ),
    page.live(["status", "approvals", "messages"], loadNeeds, drawNeeds),
    frame,
    section(
      "Latest",
      link("All activity", "activity", { look: "link" }),
      page.live(["activity"], loadRecent, drawRecent),
    ),
  ];
}

function pauseButton({ paused }) {
  const title = "While paused, every other device is refused";
  return button(paused ? "Resume" : "Pause", () => call("pause", { paused: !paused }), {
    icon: paused ? "run" : "pause",
    look: paused ? "primary" : "plain",
    key: "pause",
    title,
  });
}

function drawNeeds({ status, jobs, unread }) {
  const { fault, paused, projects, devices, runs } = status;
  return [
    fault && notice("bad", fault.message, fault.advice, adviceLink(fault.advice) || link("Run the doctor", "doctor")),
    paused &&
      notice(
        "warn",
        "Kithnet is paused",
        "Other devices are refused until you resume. Sessions on this machine carry on.",
      ),
    projects + devices === 0 &&
      notice(
        "brand",
        "New here?",
        "Three short steps connect your AI clients, your projects and your other machines.",
        link("Get started", "welcome", { look: "primary" }),
      ),
    heldNotice(unread),
    jobs.approvals.map(approvalCard),
    !jobs.approvals.length &&
      runs > 0 &&
      notice(
        "plain",
        `${counted(runs, "question or job is", "questions or jobs are")} running`,
        "",
        link("See jobs", "jobs", { look: "plain.small" }),
      ),
  ];
}

function drawRecent({ entries }) {
  return entries.length
    ? h("ul.card", entries.map(entryRow))
    : h("p.card.padded.detail", "Nothing yet. Calls to your projects show here as they happen.");
}
