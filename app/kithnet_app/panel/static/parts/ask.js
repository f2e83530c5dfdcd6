// Putting a question to a project.

import { openDialog } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { field, textarea } from "../lib/fields.js";
import { state, verbatim } from "../lib/widgets.js";
import { spelled } from "./permissions.js";

export function askProject(scope, { address, allowed }) {
  openDialog(scope, address, (dialog) => {
    dialog.width = "medium";
    const mayDo = h("p.detail", `You may: ${spelled(allowed)}.`);
    if (!allowed.includes("ask")) return mayDo;
    const question = textarea(3);
    const answer = h(".stack", { role: "status" });
    const ask = async () => {
      const onProgress = (progress) => fill(answer, state(progress, "busy"));
      onProgress("Asking");
      try {
        const { text } = await dialog.call(
          "ask_cross_project",
          { project: address, question: question.value },
          onProgress,
        );
        fill(answer, verbatim(text, "Answer", "prose.whole"));
      } catch (error) {
        fill(answer);
        throw error;
      }
    };
    dialog.submit = { text: "Ask", work: ask, stays: true };
    return [
      mayDo,
      field(
        "Your question",
        question,
        "A read-only agent studies the code and answers, on its owner’s Claude account.",
      ),
      answer,
    ];
  });
}
