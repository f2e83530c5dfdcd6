// Changing what one caller may do with one project.

import { button, toast } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { checkbox, choice, field, input, radio, search, select } from "../lib/fields.js";
import { moment } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { icon } from "../lib/icons.js";
import { actions, notice } from "../lib/widgets.js";
import { midSentence } from "./callers.js";
import { showFiles } from "./files.js";
import { permissionSwitches, PRESETS, spelled } from "./permissions.js";
import { addFolderButton } from "./projects.js";

const DURATIONS = [
  ["", "Until I change it"],
  ["1h", "For an hour"],
  ["8h", "For 8 hours"],
  ["7d", "For a week"],
  ["30d", "For 30 days"],
];

const terms = (project, allow, duration) => ({ project, allow: allow.join(",") || "none", duration: duration || null });

const tellAccess = ({ caller, project, allow }) => toast(`${caller} on ${project}: ${spelled(allow)}.`);

/** For a new caller: which projects, how much and how long. The element's `shares()` lists the answer. */
export function shareChooser(scope) {
  const chosen = new Set();
  let allow = PRESETS[1][1];
  const filter = search("Find a project", () => list.redraw());
  const duration = select(DURATIONS);
  const tick = (project) =>
    checkbox({
      key: project,
      checked: chosen.has(project),
      onchange: () => chosen.delete(project) || chosen.add(project),
    });
  const draw = ({ projects }) => {
    filter.hidden = projects.length < 8;
    const matching = projects.filter((project) => project.name.toLowerCase().includes(filter.value.toLowerCase()));
    if (!projects.length) return notice("plain", "There is no project here yet", "", addFolderButton(scope, "plain"));
    return h(
      "fieldset.choices.scrolls.short",
      { key: "projects" },
      h("legend.unseen", "Projects"),
      matching.map((project) => choice(tick(project.name), project.name, "", icon("folder"))),
    );
  };
  const list = scope.live(["projects"], () => scope.call("projects"), draw);
  const preset = ([text, permissions, meaning]) =>
    choice(
      radio("preset", permissions === allow, () => (allow = permissions)),
      text,
      meaning,
    );
  const element = h(
    ".stack",
    filter,
    list,
    h("fieldset.choices", h("legend", "How much"), PRESETS.map(preset)),
    field("How long", duration),
  );
  element.shares = () => [...chosen].map((project) => terms(project, allow, duration.value));
  return element;
}

export function editGrant(scope, project, caller, cell) {
  openDialog(scope, `Share ${project.name} with ${midSentence(caller)}`, (dialog) => {
    dialog.width = "medium";
    const switches = permissionSwitches(cell.allow);
    const kept = cell.expires_at ? [["keep", `Until ${moment(cell.expires_at)}`]] : [];
    const duration = select([...kept, ...DURATIONS]);
    const origin = input({ placeholder: "Any project" });
    const save = async () => {
      const left = `${Math.max(1, Math.round(cell.expires_at - Date.now() / 1000))}s`;
      const whom = origin.value.trim() ? `${origin.value.trim()}@${caller.name}` : caller.name;
      const access = await call("share", {
        caller: whom,
        ...terms(project.name, switches.chosen(), duration.value === "keep" ? left : duration.value),
      });
      tellAccess(access);
    };
    const revoke = async () => {
      const access = await call("unshare", { project: project.name, caller: caller.name });
      tellAccess(access);
      dialog.end();
    };
    dialog.submit = { text: "Save", work: save };
    dialog.extra = [
      cell.granted &&
        button(caller.own || caller.narrow ? "Back to the default" : "Stop sharing", revoke, { look: "danger" }),
      button("See the files", () => showFiles(dialog, caller, [project.name]), { look: "quiet", icon: "read" }),
    ];
    return [
      actions(
        h("span.detail", "Start from"),
        PRESETS.map(([title, allow]) => button(title, () => switches.choose(allow), { look: "plain.small" })),
      ),
      switches,
      h(
        ".columns",
        field("How long", duration),
        !caller.narrow &&
          !caller.web &&
          field("Only for its sessions in", origin, "Its other sessions keep what they have."),
      ),
    ];
  });
}
