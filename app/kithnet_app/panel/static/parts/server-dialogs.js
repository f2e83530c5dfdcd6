// Adding, importing, sharing and accepting MCP servers.

import { openDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { counted, listed } from "../lib/format.js";
import { call, Problem } from "../lib/hub.js";
import {
  actions,
  button,
  choice,
  field,
  input,
  notice,
  segments,
  select,
  tile,
  toast,
  verbatim,
} from "../lib/widgets.js";
import { LOCAL, MINE } from "./callers.js";

/** Rows of a name and a secret value. The element's `values()` gives them as an object. */
function secrets(noun, example) {
  const rows = h(".stack");
  const add = () => {
    const name = input({ "aria-label": `${noun} name`, placeholder: example });
    rows.append(
      h(
        ".columns",
        name,
        input({ type: "password", "aria-label": `${noun} value`, placeholder: "Value", autocomplete: "new-password" }),
      ),
    );
    name.focus();
  };
  const element = h(
    ".stack",
    rows,
    actions(
      button(`Add a ${noun.toLowerCase()}`, add, { icon: "key", look: "plain.small" }),
      h("span.detail", "Values go in the keychain."),
    ),
  );
  element.values = () =>
    Object.fromEntries(
      [...rows.children].map((row) => [row.firstChild.value.trim(), row.lastChild.value]).filter(([name]) => name),
    );
  return element;
}

export function addServer(scope) {
  openDialog(
    scope,
    "Add a server",
    (dialog) => {
      const name = input({ required: true, placeholder: "postgres" });
      const command = input({ required: true, placeholder: "npx -y @example/server" });
      const url = input({ required: true, type: "url", placeholder: "https://example.com/mcp" });
      const ollama = input({ placeholder: "127.0.0.1:11434" });
      const [env, headers] = [secrets("Variable", "API_KEY"), secrets("Header", "Authorization")];
      const kinds = {
        Command: [
          [field("Command line", command), env],
          async () => ({ command: (await call("split_command", { line: command.value })).words, env: env.values() }),
        ],
        URL: [[field("Address", url), headers], () => ({ url: url.value, headers: headers.values() })],
        Ollama: [
          field("Address", ollama, "Offers your local models as tools. Leave it empty for the usual address."),
          () => ({ ollama: true, url: ollama.value }),
        ],
      };
      let kind = "Command";
      const fields = h(".stack", kinds[kind][0]);
      const add = async () => {
        const server = await call("add_server", { name: name.value, ...(await kinds[kind][1]()) });
        toast(server.health === "failed" ? `Added ${server.name}, but it does not start.` : `Added ${server.name}.`);
      };
      dialog.submit = { text: "Add", work: add };
      return [
        field("Name", name, "Its tools will be called NAME_TOOL."),
        segments(
          "Kind",
          Object.keys(kinds).map((each) => [each, each]),
          kind,
          (chosen) => fill(fields, kinds[(kind = chosen)][0]),
        ),
        fields,
      ];
    },
    "medium",
  );
}

export function importServers(scope) {
  openDialog(
    scope,
    "Import from your AI clients",
    (dialog) => {
      const option = ({ name, clients, target, state, obstacle }) =>
        choice(
          h("input", { type: "checkbox", value: name, checked: state === "new", disabled: state !== "new" }),
          name,
          state === "new"
            ? `${listed(clients)} · ${target}`
            : state === "hosted"
              ? "Hosted already"
              : `Cannot be imported: ${obstacle}`,
          tile("server"),
        );
      const draw = ({ servers, unreadable }) => [
        servers.length
          ? h(".choices", servers.map(option))
          : notice("plain", "Your AI clients have no other MCP servers."),
        unreadable.map((trouble) => notice("warn", trouble)),
      ];
      const list = dialog.live([], () => dialog.call("importable_servers"), draw);
      const work = async () => {
        const names = [...list.querySelectorAll(":checked")].map((box) => box.value);
        if (!names.length) throw new Problem({ kind: "invalid", message: "Choose the servers to import." });
        const { servers } = await call("import_servers", { names });
        toast(`Imported ${counted(servers.length, "server")}.`);
      };
      dialog.submit = { text: "Import", work };
      return [
        h(
          "p.detail",
          "Kithnet hosts a copy that your other devices can be given. Your clients’ own settings are not changed.",
        ),
        list,
      ];
    },
    "medium",
  );
}

export function shareServer(scope, server, callers, first) {
  openDialog(
    scope,
    `Share ${server.name}`,
    (dialog) => {
      const caller = select(
        callers.map(({ name, title }) => [name, title]),
        { value: first ?? callers.at(-1).name, onchange: () => showGrant() },
      );
      const boxes = server.tools.map(({ name }) => h("input", { type: "checkbox", value: name }));
      const everything = h("input.switch", {
        type: "checkbox",
        role: "switch",
        onchange: () => (tools.hidden = everything.checked),
      });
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
    },
    "medium",
  );
}

export function reviewServer(scope, server) {
  openDialog(
    scope,
    `Review ${server.address}`,
    (dialog) => {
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
    },
    "medium",
  );
}

export function groupServers(scope, namesakes) {
  const { name } = namesakes[0];
  openDialog(scope, `Fail over between copies of ${name}`, (dialog) => {
    const boxes = namesakes.map(({ device, grouped }) =>
      h("input", { type: "checkbox", value: device ?? "local", checked: grouped }),
    );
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
