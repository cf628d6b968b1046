// Asks for an API key, and tries it before keeping it.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import {
  currentKey,
  forgetKey,
  isKeyRefused,
  isKeyRemembered,
  onKeyChange,
  setKey,
} from "../core/key.js";
import { openDialog } from "./dialogs.js";

let dialog;

// Another tab may have given the key that this dialog asks for.
onKeyChange(() => dialog?.close());

export function askForKey() {
  if (dialog?.open) return;
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const remember = h("input", { type: "checkbox", checked: isKeyRemembered() });
  const problem = h("p.problem", { role: "alert" });

  function forget() {
    dialog.close();
    forgetKey();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const key = input.value.trim();
    try {
      if (!/^nsj_\w+$/.test(key)) throw new Error("A key is nsj_ and then letters and digits.");
      await get("caller", { key });
      dialog.close();
      setKey(key, remember.checked);
    } catch (error) {
      fill(problem, sentence(error.message));
      input.select();
    }
  }

  dialog = openDialog(
    "API key",
    h(
      "form",
      { onsubmit },
      isKeyRefused() && h("p.problem", "This key is no longer valid."),
      h("p", "The server's operator makes one with ", h("code", "nsjudge keys create NAME"), "."),
      h("label.field", h("span", currentKey() ? "Another key" : "Key"), input),
      problem,
      h("label.check", remember, "Remember it after this tab is closed"),
      h(
        "div.actions",
        currentKey() && h("button", { type: "button", onclick: forget }, "Forget my key"),
        h("button", { type: "button", onclick: () => dialog.close() }, "Close"),
        h("button.primary", "Use this key"),
      ),
    ),
  );
}
