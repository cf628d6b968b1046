// Modal dialogs.

import { h } from "../core/dom.js";

export function openDialog(title, ...content) {
  const onclose = () => dialog.remove();
  const dialog = h("dialog", { "aria-label": title, onclose }, h("h2", title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Whether the user goes on. */
export function confirmed(title, consequence, verb) {
  const close = (answer) => ({ type: "button", onclick: () => dialog.close(answer) });
  const dialog = openDialog(
    title,
    h("p", consequence),
    h("div.actions", h("button", close(""), "Go back"), h("button.primary", close("yes"), verb)),
  );
  dialog.classList.add("question");
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

/** A question belongs to the page that asked it, so leaving that page answers no. */
export function closeQuestions() {
  for (const dialog of document.querySelectorAll("dialog")) {
    if (dialog.classList.contains("question")) dialog.close();
  }
}
