// Who may do what with each project.

import { button, link } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { search } from "../lib/fields.js";
import { moment, shortPath } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { emptyCard, header, notice, section } from "../lib/widgets.js";
import { CALLER_TOPICS, loadCallers } from "../parts/callers.js";
import { showFiles } from "../parts/files.js";
import { editGrant } from "../parts/grant.js";
import { legend, marks, spelled } from "../parts/permissions.js";
import { addFolderButton, addSeenButton, editProject } from "../parts/projects.js";

const ROWS = 20;

export default function sharing(page) {
  let limit = ROWS;
  const filter = search("Find a project", () => matrix.redraw());

  async function load() {
    const { projects } = await page.call("projects");
    const callers = await loadCallers(
      page,
      projects.flatMap((project) => project.grants.map((grant) => grant.caller)),
    );
    const access = await page.call("access", { callers: callers.map((caller) => caller.name) });
    return {
      callers,
      projects: projects.map((project) => ({ ...project, cells: access.projects[project.name] ?? [] })),
    };
  }

  function draw({ projects, callers }) {
    filter.hidden = projects.length < 8 && !filter.value;
    if (!projects.length) {
      return emptyCard(
        "folder",
        "No projects yet",
        "Add a folder, and your AI sessions can ask it questions and read it from anywhere else.",
        addFolderButton(page),
      );
    }
    const wanted = filter.value.toLowerCase();
    const rows = projects.filter((project) => project.name.toLowerCase().includes(wanted));
    rows.sort((one, other) => (one.state === "seen") - (other.state === "seen"));
    const more = () => {
      limit += 10 * ROWS;
      matrix.redraw();
    };
    return [
      h(
        ".card.scrolls",
        { key: "matrix" },
        h(
          "table.matrix",
          h(
            "thead",
            h(
              "tr",
              h("th", { scope: "col" }, "Project"),
              callers.map((caller, index) => callerHead(caller, index, projects)),
            ),
          ),
          h(
            "tbody",
            rows.slice(0, limit).map((project) =>
              h(
                "tr",
                projectHead(project),
                project.cells.map((cell, index) => grantCell(project, callers[index], cell)),
              ),
            ),
          ),
        ),
        rows.length === 0 && h("p.detail.padded", "No project has that in its name."),
      ),
      rows.length > limit && button(`Show more (${rows.length - limit})`, more, { key: "more" }),
      callers.length === 1 &&
        notice(
          "plain",
          "Only this machine so far",
          "Pair another device, and it gets a column here.",
          link("Pair a device", "pair"),
        ),
    ];
  }

  function callerHead(caller, index, projects) {
    const reaches = (project) => project.cells[index]?.allow.some((name) => name === "read" || name === "ask") ?? false;
    const names = () =>
      [...projects].sort((one, other) => reaches(other) - reaches(one)).map((project) => project.name);
    return h(
      "th",
      { scope: "col" },
      h(".title", icon(caller.icon), caller.title),
      h(".detail", caller.kind),
      button("What can it see?", () => showFiles(page, caller, names()), {
        look: "link",
        label: `What can it see? ${caller.title}`,
      }),
    );
  }

  function projectHead(project) {
    return h(
      "th",
      { scope: "row" },
      h(
        ".line",
        h(
          ".grow",
          button(project.name, () => editProject(page, project), {
            look: "link.name",
            title: "Rename or remove",
            key: `edit ${project.name}`,
          }),
          project.state === "seen"
            ? h(".detail", "Not added")
            : h(".detail.path.clipped", { title: project.path }, h("bdi", shortPath(project.path))),
        ),
        project.state === "seen" && addSeenButton(project),
      ),
    );
  }

  function grantCell(project, caller, cell) {
    const why = cell.expires_at
      ? `Until ${moment(cell.expires_at)}`
      : cell.granted
        ? cell.allow.length
          ? "Shared"
          : "Shut out"
        : cell.allow.length
          ? "By default"
          : "Not shared";
    const about = `${project.name} for ${caller.title}`;
    const props = {
      type: "button",
      key: about,
      "aria-label": `${why}. ${about}: ${spelled(cell.allow)}`,
      onclick: () => editGrant(page, project, caller, cell),
    };
    return h(
      "td",
      h(
        `button.cell.${cell.granted ? "granted" : "inherited"}`,
        props,
        cell.allow.length > 0 && marks(cell.allow),
        h("span.detail", why),
      ),
    );
  }

  const matrix = page.live(["projects", ...CALLER_TOPICS], load, draw);
  filter.hidden = true;
  return [
    header(
      "Sharing",
      "Other people see nothing, not even a project’s name, until you share it. Choose a cell to change it.",
      filter,
      addFolderButton(page),
    ),
    matrix,
    section("What the permissions mean", null, legend()),
  ];
}
