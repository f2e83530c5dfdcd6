// A unified diff, file by file.

import { h } from "../lib/dom.js";
import { printable } from "../lib/text.js";
import { scroller } from "../lib/widgets.js";

const MOST_LINES = 3000;
const LOOKS = { "+": "added", "-": "removed", "@": "hunk" };

export function drawDiff(diff) {
  const lines = printable(diff).replace(/\n$/, "").split("\n");
  const files = [];
  for (const line of lines.slice(0, MOST_LINES)) {
    if (line.startsWith("diff --git ") || !files.length)
      files.push({ name: line.replace(/^diff --git .* "?b\/(.*?)"?$/, "$1"), lines: [] });
    else files.at(-1).lines.push(line);
  }
  return [
    files.map(drawFile),
    lines.length > MOST_LINES && h("p.detail", `Only the first ${MOST_LINES.toLocaleString()} lines are shown.`),
  ];
}

function drawFile({ name, lines }) {
  const start = Math.max(
    0,
    lines.findIndex((line) => line.startsWith("@@")),
  );
  const [notes, body] = [
    lines.slice(0, start).filter((line) => !/^(index|---|\+\+\+) /.test(line)),
    lines.slice(start),
  ];
  const count = (sign) => body.filter((line) => line[0] === sign).length;
  return h(
    ".card.diff",
    h(
      ".line",
      h("code.grow", name),
      h("span.detail", notes.join(", ")),
      h("span.plus", `+${count("+")}`),
      h("span.minus", `−${count("-")}`),
    ),
    scroller(
      "pre",
      `Changes to ${name}`,
      h(
        "div",
        body.map((line) => h(`span.${LOOKS[line[0]] ?? "same"}`, `${line}\n`)),
      ),
    ),
  );
}
