// The first run: clients, projects, and another device.

import { link } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { actions, hero, scroller, state, steps, tile } from "../lib/widgets.js";
import { clientList } from "../parts/clients.js";
import { loginRow } from "../parts/login.js";
import { addFolderButton, addSeenButton, projectRow } from "../parts/projects.js";

const STEPS = ["AI clients", "Projects", "Other devices"];
const PLACES = ["", "projects", "devices"];

export default function welcome(page, place) {
  const current = Math.max(0, PLACES.indexOf(place));
  const [title, lead, ...content] = [clients, projects, devices][current](page);
  const back = current > 0 && link("Back", `welcome/${PLACES[current - 1]}`, { look: "quiet" });
  const next =
    current < 2
      ? link("Continue", `welcome/${PLACES[current + 1]}`, { look: "primary" })
      : link("Finish", "overview", { look: "primary" });
  return [
    hero(
      "Welcome to Kithnet",
      "Every AI session can now reach your other projects, on this machine and beyond.",
      h("img", { src: "mark.svg", alt: "", width: 52, height: 52 }),
    ),
    h(
      ".stack",
      steps(STEPS, current),
      h(".card.wizard.roomy", h(".stack", h("div", h("h2", title), h("p.detail", lead)), content, actions(back, next))),
    ),
  ];
}

const clients = (page) => [
  "Your AI clients",
  "Those that are connected get Kithnet’s tools in their next session. Undo any that should not.",
  clientList(page, "Undo"),
  h(".card", loginRow(page)),
];

function projects(page) {
  const draw = ({ projects }) =>
    projects.length
      ? scroller(
          ".card.short",
          "Projects",
          projects.map((project) =>
            projectRow(project, project.state === "seen" ? addSeenButton(project) : state("Added", "good")),
          ),
        )
      : h("p.aside", "Repositories that you open a session in will be offered here.");
  return [
    "Your projects",
    "Your own sessions can read and ask an added project. Git-ignored files and secrets stay hidden, and nobody else gets anything yet.",
    page.live(["projects"], () => page.call("projects"), draw),
    h("div", addFolderButton(page, "plain")),
  ];
}

const way = (page, picture, title, detail) =>
  h("a.card.way", { href: `#${page}` }, tile(picture, "brand"), h("span.title", title), h("span.detail", detail));

const devices = () => [
  "Another machine?",
  "Pair your laptop or a teammate’s with a six-digit code. Until you do, Kithnet opens no port on your network.",
  h(
    ".columns",
    way("pair", "device", "Show a code", "Start here, and type it there."),
    way("pair/enter", "key", "Enter a code", "The other one shows it already."),
  ),
  h("p.aside", "Then try it. In any session, say: ", h("strong", "“Ask my other project how its login works.”")),
];
