// The small parts that only show something.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/** `tone` is good, warn, bad, busy or plain. */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const state = (text, tone = "plain") => h(`span.state.${tone}`, text);
export const counter = (number, what) => number > 0 && h("span.count", number, h("span.unseen", ` ${what}`));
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

export const empty = (name, title, text, ...buttons) =>
  h(".empty", tile(name, "brand"), h("h2", title), h("p", text), buttons.length > 0 && actions(buttons));

export const emptyCard = (...parts) => h(".card", empty(...parts));

export const header = (title, lead, ...buttons) =>
  h("header.page-head", h(".grow", h("h1", { tabindex: -1 }, title), h("p", lead)), actions(buttons));

export const hero = (title, lead, picture) => h("header.hero", picture, h("h1", { tabindex: -1 }, title), h("p", lead));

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

/** Terms and their values. One with no value is left out. */
export const facts = (values, look = "listed") =>
  h(
    `dl.facts.${look}`,
    Object.entries(values).map(([term, value]) => value && h("div", h("dt", term), h("dd", value))),
  );

/** A region that the keyboard can scroll, and that keeps its place over a redraw. */
export const scroller = (spec, label, ...content) =>
  h(`${spec}.scrolls`, { tabindex: 0, role: "group", "aria-label": label, key: label }, content);

/** Another party's text, as they wrote it. */
export const verbatim = (text, label, look = "prose") => scroller(`pre.${look}`, label, text);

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
