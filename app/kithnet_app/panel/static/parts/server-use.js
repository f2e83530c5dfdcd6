// Who uses a server: sharing one, accepting one, and grouping copies.

import { button } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { checkbox, choice, field, select, switchBox } from "../lib/fields.js";
import { call, Problem } from "../lib/hub.js";
import { notice, tile, verbatim } from "../lib/widgets.js";
import { LOCAL, MINE } from "./callers.js";

export function shareServer(scope, server, callers, first) {
  openDialog(scope, `Share ${server.name}`, (dialog) => {
    dialog.width = "medium";
    const caller = select(
      callers.map(({ name, title }) => [name, title]),
      { value: first ?? callers.at(-1).name, onchange: () => showGrant() },
    );
    const boxes = server.tools.map(({ name }) => checkbox({ value: name }));
    const everything = switchBox({ onchange: () => (tools.hidden = everything.checked) });
    const tools = h(
      "fieldset.choices.scrolls.short",
      h("legend.unseen", "Tools"),
      server.tools.map((tool, index) => choice(boxes[index], tool.name, tool.description.slice(0, 140))),
    );
    const revoke = button(
      "Stop sharing",
      () => call("unshare_server", { server: server.name, caller: caller.value }).then(() => dialog.end()),
      { look: "danger" },
    );
    const grantOf = (name) => server.grants.find((each) => each.caller === name);
    // What applies to a caller with no grant of its own. Only this machine has all tools by default.
    const inherited = ({ name, own }) => (own && grantOf(MINE.name)) || (name === LOCAL && { tools: null });
    const inForce = () => grantOf(caller.value) ?? inherited(callers.find(({ name }) => name === caller.value));
    function showGrant() {
      const grant = inForce();
      tools.hidden = everything.checked = grant?.tools === null;
      for (const box of boxes) box.checked = grant?.tools?.includes(box.value) ?? false;
      revoke.hidden = !grantOf(caller.value);
    }
    const save = async () => {
      const chosen = everything.checked ? null : boxes.filter((box) => box.checked).map((box) => box.value);
      if (chosen?.length === 0 && !inForce()) {
        throw new Problem({ kind: "invalid", message: "Choose the tools to share." });
      }
      await call("share_server", { server: server.name, caller: caller.value, tools: chosen });
    };
    showGrant();
    Object.assign(dialog, { extra: revoke, submit: { text: "Save", work: save } });
    return [
      field("With", caller, "Its calls run on this machine, with your credentials for the server."),
      h(".choices", choice(everything, "All tools", "Also those that the server adds later.")),
      tools,
    ];
  });
}

export function reviewServer(scope, server) {
  openDialog(scope, `Review ${server.address}`, (dialog) => {
    dialog.width = "medium";
    // Only what is shown here is accepted, whatever is offered meanwhile.
    const accept = () =>
      call("accept_server", { server: server.address, digests: server.tools.map((tool) => tool.digest) });
    dialog.submit = { text: "Accept", work: accept };
    return [
      notice(
        "warn",
        "Your models will read all of this",
        `${server.device} will also see the arguments of their calls.`,
      ),
      server.tools
        .filter((tool) => !tool.called)
        .map(({ name, description, input_schema, details }) => [
          h("h3", name),
          verbatim(
            `${description}\n\n${JSON.stringify({ inputSchema: input_schema, ...details }, null, 2)}`,
            `Definition of ${name}`,
            "code.whole",
          ),
        ]),
    ];
  });
}

export function groupServers(scope, namesakes) {
  const { name } = namesakes[0];
  openDialog(scope, `Fail over between copies of ${name}`, (dialog) => {
    const boxes = namesakes.map(({ device, grouped }) => checkbox({ value: device ?? LOCAL, checked: grouped }));
    dialog.submit = {
      text: "Save",
      work: () =>
        call("group_servers", { server: name, devices: boxes.filter((box) => box.checked).map((box) => box.value) }),
    };
    return [
      h(
        "p.detail",
        "Tick those that are interchangeable. Sessions then see one set of tools, and calls go to the nearest healthy copy.",
      ),
      h(
        ".choices",
        namesakes.map((server, index) => choice(boxes[index], server.address, "", tile("server"))),
      ),
    ];
  });
}
