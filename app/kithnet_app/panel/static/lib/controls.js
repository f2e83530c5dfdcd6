// Buttons and links, and how their work reports success and failure.

import { screenFor } from "./advice.js";
import { h } from "./dom.js";
import { Problem } from "./hub.js";
import { icon } from "./icons.js";
import { notice } from "./widgets.js";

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

/** Pick one of `items` on the left, to see it on the right. */
export const pick = (key, chosen, onclick, ...content) =>
  h("button.pick", { type: "button", key, "aria-current": chosen ? "true" : null, onclick }, content);

/** The way to the screen that does what `advice` gives a command for. */
export function adviceLink(advice) {
  const screen = screenFor(advice);
  return screen && link(`Open ${screen.title}`, screen.page, { look: "plain.small" });
}

export function problem(error, ...buttons) {
  if (!(error instanceof Problem)) console.error(error);
  const element = notice("bad", error.message, error.advice, adviceLink(error.advice), ...buttons);
  element.setAttribute("role", "alert");
  return element;
}
