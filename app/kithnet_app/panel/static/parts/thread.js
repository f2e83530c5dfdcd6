// Sessions' messages: reading without marking them read, and writing as the owner.

import { button } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { form, textarea } from "../lib/fields.js";
import { counted, time } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { notice } from "../lib/widgets.js";
import { OWNER } from "./peers.js";

const STATES = { queued: "not read yet", notified: "notified", held: "held", waiting: "waiting for its device" };

export const heldNotice = ({ held }) =>
  held > 0 &&
  notice(
    "warn",
    `${counted(held, "message is", "messages are")} held`,
    "Sessions seem to be answering each other in a loop, so they are not being woken.",
    button("Release", () => call("release")),
  );

export function thread(scope, address) {
  const voice = address.includes("@") ? OWNER : address;
  const named = (who) => (who === OWNER ? "You" : who);

  async function load() {
    const { messages } = await scope.call("thread", { session: address });
    // What was written to the owner has now been seen. A session's own mail is left unread for it.
    if (address === OWNER && messages.some((each) => each.recipient === OWNER && each.state !== "read"))
      await call("check_messages");
    return messages;
  }

  const bubble = ({ kind, sender, recipient, at, body, state, cut }) =>
    h(
      `li.bubble.${kind !== "message" ? "note" : sender === OWNER ? "yours" : sender === voice ? "its" : "incoming"}`,
      h(
        ".detail",
        h("strong", named(sender)),
        sender === voice && ` to ${recipient === OWNER ? "you" : recipient}`,
        kind !== "message" && ` · ${kind}`,
        " · ",
        time(at),
        state !== "read" && ` · ${STATES[state] ?? state}`,
      ),
      h("p", body, cut && "…"),
    );
  const draw = (messages) =>
    messages.length ? h("ul.bubbles", messages.map(bubble)) : h("p.detail.quiet-note", "No messages yet.");
  // A reversed column keeps its newest end in view.
  return h(".thread", { tabindex: 0, role: "log", "aria-label": "Messages" }, scope.live(["messages"], load, draw));
}

export function composer(to) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  };
  const text = textarea(1, { placeholder: `Write to ${to}`, "aria-label": `Write to ${to}`, onkeydown });
  const send = async () => {
    await call("send_message", { to, message: text.value });
    text.value = "";
  };
  const element = form(
    ".composer",
    send,
    h(".outlet"),
    h(".line", text, button("Send", null, { look: "primary", icon: "send" })),
  );
  return element;
}
