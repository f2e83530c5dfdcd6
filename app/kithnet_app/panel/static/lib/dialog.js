// Modal dialogs.

import { button } from "./controls.js";
import { h, newId } from "./dom.js";
import { form } from "./fields.js";
import { Scope } from "./scope.js";
import { actions } from "./widgets.js";

/**
 * `build(dialog)` returns the body. `dialog` is a scope; to give it a main button, set its `submit` to
 * `{ text, work, look }`. It closes once that work succeeds, unless `stays`. Its `extra` are more buttons,
 * and its `width` may be medium or wide.
 */
export function openDialog(parent, title, build) {
  const dialog = new Scope(parent);
  const body = build(dialog);
  const { submit, extra, width = "narrow" } = dialog;
  const work = async () => {
    await submit?.work();
    if (submit && !submit.stays) dialog.end();
  };
  const id = newId();
  const opener = document.activeElement?.dataset.key;
  const footer = h(
    ".dialog-foot",
    actions(extra),
    actions(
      button(submit && !submit.stays ? "Cancel" : "Close", () => dialog.end()),
      submit && button(submit.text, null, { look: submit.look ?? "primary" }),
    ),
  );
  const content = form("", work, h("h2", { id }, title), h(".dialog-body.stack", body), h(".outlet"), footer);
  const element = h(`dialog.${width}`, { "aria-labelledby": id, onclose: () => dialog.end() }, content);
  dialog.signal.addEventListener("abort", () => {
    element.close();
    element.remove();
    // The browser can give focus back only if what opened the dialog was not redrawn meanwhile.
    if (opener) document.querySelector(`[data-key="${CSS.escape(opener)}"]`)?.focus();
  });
  document.body.append(element);
  element.showModal();
  return dialog;
}

export function confirm(parent, title, consequence, verb, work) {
  openDialog(parent, title, (dialog) => {
    dialog.submit = { text: verb, work, look: "danger.solid" };
    return h("p", consequence);
  });
}
