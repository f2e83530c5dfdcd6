// The frame around every screen: navigation, and what shows while the hub is away.

import { button, toasts } from "./lib/controls.js";
import { fill, h } from "./lib/dom.js";
import { call, connect, on } from "./lib/hub.js";
import { Scope } from "./lib/scope.js";
import { empty } from "./lib/widgets.js";
import activity from "./pages/activity.js";
import clients from "./pages/clients.js";
import doctor from "./pages/doctor.js";
import jobs from "./pages/jobs.js";
import overview from "./pages/overview.js";
import pair from "./pages/pair.js";
import servers from "./pages/servers.js";
import sessions from "./pages/sessions.js";
import settings from "./pages/settings.js";
import sharing from "./pages/sharing.js";
import tasks from "./pages/tasks.js";
import web from "./pages/web.js";
import welcome from "./pages/welcome.js";
import { liveMenu } from "./parts/menu.js";

const PAGES = {
  activity,
  clients,
  doctor,
  jobs,
  overview,
  pair,
  servers,
  sessions,
  settings,
  sharing,
  tasks,
  web,
  welcome,
};
const ABSENCES = {
  away: () =>
    empty(
      "pause",
      "Kithnet is not running",
      "Your projects are out of reach until it is. This page carries on by itself when it is back.",
      button("Start Kithnet", () => call("start_hub"), { look: "primary" }),
    ),
  closed: () => empty("close", "This panel has ended", "Open it again from the tray icon, or run: kithnet panel"),
  locked: () =>
    empty(
      "lock",
      "This link has been used",
      "A link to the panel works once. Open it again from the tray icon, or run: kithnet panel",
    ),
};

const sidebar = h("aside.sidebar", { "aria-label": "Kithnet" });
const main = h("main", { "aria-busy": true, tabindex: -1 });
const brand = () => h(".wordmark", h("img", { src: "mark.svg", alt: "", width: 28, height: 28 }), "Kithnet");
let frame, page, menu;

function route() {
  const [name, ...rest] = location.hash.slice(1).split("/");
  return Object.hasOwn(PAGES, name) ? [name, rest.join("/")] : ["overview", ""];
}

async function showPage() {
  if (!frame || frame.signal.aborted) return;
  const [name, argument] = route();
  page?.end();
  const shown = (page = new Scope(frame));
  main.setAttribute("aria-busy", "true");
  main.dataset.page = name;
  fill(main, h(".page", PAGES[name](shown, argument)));
  main.scrollTo(0, 0);
  menu.redraw();
  await shown.drawn();
  if (shown !== page) return;
  main.setAttribute("aria-busy", "false");
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · Kithnet`;
  if (!main.contains(document.activeElement)) heading.focus({ preventScroll: true });
}

function showState(now) {
  frame?.end();
  document.body.dataset.state = now;
  if (now !== "up") {
    document.title = "Kithnet";
    main.setAttribute("aria-busy", "false");
    fill(sidebar, brand());
    fill(main, h(".absence", { role: "alert" }, h("h1.unseen", "Kithnet"), ABSENCES[now]()));
    return;
  }
  frame = new Scope();
  menu = liveMenu(frame, () => route()[0]);
  fill(sidebar, brand(), menu);
  showPage();
}

function takeTicket() {
  const [hash, ticket] = location.hash.split("?ticket=");
  if (ticket) history.replaceState(null, "", hash);
  return ticket;
}

function turnTo(name) {
  if (location.hash === `#${name}`) showPage();
  else location.hash = name;
}

fill(document.body, sidebar, main, toasts);
on("state", showState);
on("page", turnTo);
addEventListener("hashchange", showPage);
// A link to the screen that is showing starts it afresh.
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && showPage());
connect(takeTicket());
