// The AI sessions that are open, and their messages.

import { button, pick, toast } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { field, input, textarea } from "../lib/fields.js";
import { listed, shortPath } from "../lib/format.js";
import { call } from "../lib/hub.js";
import { all, Scope } from "../lib/scope.js";
import { badge, counter, header, tile } from "../lib/widgets.js";
import { loadPeers, OWNER } from "../parts/peers.js";
import { composer, heldNotice, thread } from "../parts/thread.js";

export default function sessions(page, argument) {
  const detail = h("section.card.conversation", { "aria-label": "Conversation" });
  const about = h(".row");
  let [chosen, reading, peers] = [decodeURIComponent(argument), null, []];

  function open(address) {
    chosen = address;
    reading?.end();
    reading = new Scope(page);
    fill(detail, about, thread(reading, address), address !== OWNER && composer(address));
  }

  function choose(address) {
    open(address);
    list.redraw();
  }

  function describe() {
    const peer = peers.find((each) => each.full === chosen);
    const facts = peer
      ? [peer.client, peer.branch, peer.device ? peer.folder : shortPath(peer.folder)].filter(Boolean).join(" · ")
      : "Not open now. A message waits for it.";
    fill(
      about,
      h(
        ".grow",
        h("h2", chosen === OWNER ? "Your messages" : chosen),
        h(".detail", chosen === OWNER ? "What you sent, and the answers." : facts),
      ),
      peer && (peer.wakes ? badge("Can be woken", "good") : badge("Reads mail when it checks")),
    );
  }

  function draw({ found, unread }) {
    peers = found.peers;
    if (!reading) open(chosen || peers[0]?.full || OWNER);
    describe();
    const item = (address, picture, title, line) =>
      pick(
        address,
        address === chosen,
        () => choose(address),
        tile(picture, address === chosen ? "brand" : "plain"),
        h("span.grow", h("span.title.clipped", title), h("span.detail.clipped", line)),
        counter(unread.sessions[address], "unread"),
      );
    const places = [...new Set(peers.map((peer) => peer.device))];
    return [
      item(OWNER, "inbox", "Your messages", "Sent, and answers"),
      places.map((place) => [
        h("h2.caption", place ?? "This device"),
        peers
          .filter((peer) => peer.device === place)
          .map((peer) => item(peer.full, "message", peer.address, peer.summary || peer.client)),
      ]),
      peers.length === 0 &&
        h(
          "p.detail.padded",
          "No session is open. Start Claude Code or another connected client in a project, and it appears here.",
        ),
      found.unreached.length > 0 && h("p.detail.padded", `Out of reach: ${listed(found.unreached)}.`),
    ];
  }

  function write() {
    openDialog(page, "New message", (dialog) => {
      const [to, message] = [input({ required: true, placeholder: "api, api/1 or api@desk" }), textarea(4)];
      const send = async () => {
        const { messages } = await call("send_message", { to: to.value, message: message.value });
        toast(`Sent to ${messages[0].to}.`);
        choose(OWNER);
      };
      dialog.submit = { text: "Send", work: send };
      return [field("To", to, "A session, or a project: the next session there reads it."), field("Message", message)];
    });
  }

  const list = page.live(
    ["sessions", "messages"],
    () => all({ found: loadPeers(page), unread: page.call("unread") }),
    draw,
    ".card.picks",
  );
  return [
    header(
      "Sessions",
      "The AI sessions that are open now. Reading their mail here leaves it unread for them.",
      button("New message", write, { icon: "plus", look: "primary" }),
    ),
    page.live(["messages"], () => page.call("unread"), heldNotice),
    h(".split", list, detail),
  ];
}
