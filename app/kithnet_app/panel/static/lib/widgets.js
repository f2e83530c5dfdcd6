// The small parts that every screen is made of.

import { reworded, screenFor } from "./advice.js";
import { fill, h, newId } from "./dom.js";
import { Problem } from "./hub.js";
import { icon } from "./icons.js";

const TOAST_MS = 4000;
export const toasts = h(".toasts", { role: "status" });

export function toast(text) {
  const element = toasts.appendChild(h(".toast", icon("check"), h("span", text)));
  setTimeout(() => element.remove(), TOAST_MS);
}

/** Run what a control does. Meanwhile it is busy; a failure shows in `outlet`, or else until it is dismissed. */
export async function act(control, work, outlet = control.closest("dialog")?.querySelector(".outlet")) {
  if (control.getAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  outlet?.replaceChildren();
  try {
    await work();
  } catch (error) {
    const shown = problem(
      error,
      !outlet && button("", () => shown.remove(), { icon: "close", label: "Dismiss", look: "quiet" }),
    );
    (outlet ?? toasts).append(shown);
  } finally {
    control.removeAttribute("aria-busy");
  }
}

/** `look` is primary, quiet or danger, and may add `.small`. `label` is for those who cannot see its context. */
export function button(text, work, { look = "plain", icon: name, label, once, ...props } = {}) {
  // The second click of a double one may land on a button that has taken this one's place, such as the next approval's.
  const onclick = work && ((event) => (once && event.detail > 1) || act(element, work));
  const attributes = { type: work ? "button" : "submit", key: label ?? text, "aria-label": label, onclick };
  const element = h(
    `button.button.${look}`,
    { ...attributes, title: !text && label, ...props },
    name && icon(name),
    text,
  );
  return element;
}

export const link = (text, page, { look = "plain", icon: name } = {}) =>
  h(`a.button.${look}`, { href: `#${page}`, key: page }, name && icon(name), text);

export function copyButton(text, what) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}.`);
  };
  return button("Copy", copy, { icon: "copy", label: `Copy ${what}`, look: "plain.small" });
}

/** `tone` is good, warn, bad, busy or plain. */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const state = (text, tone = "plain") => h(`span.state.${tone}`, text);
export const tile = (name, tone = "plain") => h(`span.tile.${tone}`, icon(name));
export const actions = (...buttons) => h(".actions", buttons);

export function notice(tone, title, detail, ...buttons) {
  const name = { good: "check", plain: "info", brand: "overview" }[tone] ?? "warning";
  return h(
    `.notice.${tone}`,
    icon(name),
    h(".grow", h("strong", title), detail && h("p", detail)),
    buttons.some(Boolean) && actions(buttons),
  );
}

/** The way to the screen that does what `advice` gives a command for. */
export function adviceLink(advice) {
  const screen = screenFor(advice);
  return screen && link(`Open ${screen.title}`, screen.page, { look: "plain.small" });
}

export function problem(error, ...buttons) {
  if (!(error instanceof Problem)) console.error(error);
  const element = notice("bad", error.message, reworded(error.advice), adviceLink(error.advice), ...buttons);
  element.setAttribute("role", "alert");
  return element;
}

export const empty = (name, title, text, ...buttons) =>
  h(".empty", tile(name, "brand"), h("h2", title), h("p", text), buttons.length > 0 && actions(buttons));

export const header = (title, lead, ...buttons) =>
  h("header.page-head", h(".grow", h("h1", { tabindex: -1 }, title), h("p", lead)), actions(buttons));

export const section = (title, aside, ...content) =>
  h("section.section", h(".section-head", h("h2", title), aside), content);

/** One line of a card: something at the left, a title over a detail, and controls. */
export const row = (lead, title, detail, ...controls) =>
  h(
    ".row",
    lead,
    h(".grow", h(".title", title), detail && h(".detail", detail)),
    controls.some(Boolean) && actions(controls),
  );

/** Another party's text, as they wrote it. */
export const verbatim = (text, label, look = "prose") =>
  h(`pre.scrolls.${look}`, { tabindex: 0, role: "group", "aria-label": label, key: label }, text);

export function field(label, control, help) {
  control.id ||= newId();
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return h(
    ".field",
    h("label", { for: control.id }, label),
    control,
    help && h("p.help", { id: `${control.id}-help` }, help),
  );
}

export const input = (props) =>
  h("input", { type: "text", autocomplete: "off", spellcheck: "false", autocapitalize: "off", ...props });
export const search = (label, oninput) => input({ type: "search", placeholder: label, "aria-label": label, oninput });

/** `options` are values, or pairs of a value and its text. */
export function select(options, props = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    props,
    pairs.map(([value, text]) => h("option", { value }, text)),
  );
}

/** A switch that goes back if `work` fails. */
export function toggle(label, checked, work, props) {
  const onchange = () =>
    act(element, async () => {
      const wanted = element.checked;
      try {
        await work(wanted);
      } catch (error) {
        element.checked = !wanted;
        throw error;
      }
    });
  const element = h("input.switch", {
    type: "checkbox",
    role: "switch",
    "aria-label": label,
    key: label,
    checked,
    onchange,
    // While it is busy `act` ignores a change, which would leave it showing what the hub was never told.
    onclick: (event) => element.hasAttribute("aria-busy") && event.preventDefault(),
    ...props,
  });
  return element;
}

/** A checkbox or a radio button with room to explain itself. */
export const choice = (control, title, detail, lead) =>
  h("label.choice", lead, h("span.grow", h("span.title", title), detail && h("span.detail", detail)), control);

export function segments(label, options, chosen, onchoose) {
  const name = newId();
  const option = ([value, text]) =>
    h(
      "label",
      h("input", { type: "radio", name, checked: value === chosen, onchange: () => onchoose(value) }),
      h("span", text),
    );
  return h(".segments", { role: "radiogroup", "aria-label": label }, options.map(option));
}

/** A form whose failure shows in its `.outlet`. */
export function form(spec, work, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    act(element.querySelector("[type=submit]") ?? element, work, element.querySelector(".outlet"));
  };
  const element = h(`form${spec}`, { onsubmit });
  return fill(element, content);
}

export const steps = (names, current) =>
  h(
    "ol.steps",
    names.map((name, index) =>
      h(
        index < current ? "li.done" : "li",
        { "aria-current": index === current ? "step" : null },
        h("span", index < current ? icon("check") : index + 1),
        name,
      ),
    ),
  );

/** Pick one of `items` on the left, to see it on the right. */
export const pick = (key, chosen, onclick, ...content) =>
  h("button.pick", { type: "button", key, "aria-current": chosen ? "true" : null, onclick }, content);
