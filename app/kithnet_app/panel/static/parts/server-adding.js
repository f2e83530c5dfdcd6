// Adding and importing MCP servers.

import { button, toast } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { checkbox, choice, field, input, segments } from "../lib/fields.js";
import { counted, listed } from "../lib/format.js";
import { call, Problem } from "../lib/hub.js";
import { actions, notice, tile } from "../lib/widgets.js";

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
  openDialog(scope, "Add a server", (dialog) => {
    dialog.width = "medium";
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
      segments("Kind", Object.keys(kinds), kind, (chosen) => fill(fields, kinds[(kind = chosen)][0])),
      fields,
    ];
  });
}

export function importServers(scope) {
  openDialog(scope, "Import from your AI clients", (dialog) => {
    dialog.width = "medium";
    const option = ({ name, clients, target, state, obstacle }) =>
      choice(
        checkbox({ value: name, checked: state === "new", disabled: state !== "new" }),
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
  });
}
