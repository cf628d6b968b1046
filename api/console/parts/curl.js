// A submission as a command for the shell.

import { API } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { currentKey } from "../core/key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** It names a variable in place of the key, so that it is safe to share. */
function curlCommand(submission) {
  const key = currentKey() ? ' -H "Authorization: Bearer $NSJUDGE_API_KEY"' : "";
  const fields = Object.entries(submission)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `  "${name}": ${JSON.stringify(value)}`);
  return `curl ${quoted(`${API}submissions?wait=60`)}${key} -d ${quoted(`{\n${fields.join(",\n")}\n}`)}`;
}

export function curlCard() {
  const command = h("pre");
  const said = h("small", { role: "status" });
  // navigator.clipboard is missing on a page without TLS.
  function onclick() {
    getSelection().selectAllChildren(command);
    fill(
      said,
      document.execCommand("copy") ? "Copied" : "It is selected: copy it with the keyboard",
    );
  }
  const element = h(
    "details.card.section",
    h("summary", "The same with curl"),
    h(
      "div.fold.output",
      command,
      currentKey() &&
        h("p.quiet", "It reads your key from a variable: ", h("code", "export NSJUDGE_API_KEY=…")),
      h("div.actions", said, h("button", { type: "button", onclick }, "Copy")),
    ),
  );
  function show(submission) {
    fill(command, curlCommand(submission));
    fill(said);
  }
  return { element, show };
}
