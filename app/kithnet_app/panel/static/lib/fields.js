// Forms and their fields.

import { act } from "./controls.js";
import { fill, h, newId } from "./dom.js";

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

export const textarea = (rows, props) => h("textarea", { rows, required: true, ...props });
export const checkbox = (props) => h("input", { type: "checkbox", ...props });
export const radio = (name, checked, onchange, props) =>
  h("input", { type: "radio", name, checked, onchange, ...props });
export const switchBox = (props) => checkbox({ class: "switch", role: "switch", ...props });

/** `options` are values, or pairs of a value and its text. */
export function select(options, props = {}) {
  const option = (each) =>
    Array.isArray(each) ? h("option", { value: each[0] }, each[1]) : h("option", { value: each }, each);
  return h("select", props, options.map(option));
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
  const element = switchBox({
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
  const option = (text) =>
    h(
      "label",
      radio(name, text === chosen, () => onchoose(text)),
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
