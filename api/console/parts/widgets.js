// The small pieces that pages are made of.

import { fill, h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { errorNotice } from "./states.js";

export const heading = (title, ...actions) =>
  h("div.heading", h("h1", title), h("div.actions", actions));

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);

export const field = (label, control) => h("label.field", h("span", label), control);

/** Each choice is [value, label]. */
export const options = (choices) => choices.map(([value, label]) => h("option", { value }, label));

export const time = (text) => h("time", { datetime: text, title: text }, moment(text));

/** Names and values. Those without a value are left out. */
export const facts = (values) =>
  h(
    "dl.facts",
    Object.entries(values)
      .filter(([, value]) => value)
      .map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/**
 * Each column is [title, cell of an item, classes]. The class `number` aligns right, and `wide`
 * hides it on a narrow screen. A column with nothing in it is left out.
 */
export function table(columns, items) {
  const filled = columns
    .map(([title, cell, classes]) => ({ title, classes, cells: items.map((item) => cell(item)) }))
    .filter(({ cells }) => cells.some(Boolean));
  const head = filled.map(({ title, classes }) => h("th", { class: classes }, title));
  const row = (_, index) =>
    h(
      "tr",
      filled.map(({ cells, classes }) => h("td", { class: classes }, cells[index])),
    );
  return h("div.table", h("table", h("thead", h("tr", head)), h("tbody", items.map(row))));
}

/** A button that does one thing at a time, and puts its failure in `problems`. */
export function action(label, problems, work) {
  const button = h("button", { type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    // A button that is really disabled would lose the focus.
    button.ariaDisabled = "true";
    fill(problems);
    try {
      await work();
    } catch (error) {
      fill(problems, errorNotice(error));
    }
    button.ariaDisabled = null;
  });
  return button;
}

/** A disclosure whose content is made when it is first opened. */
export function folded(selector, summary, content, open = false) {
  const details = h(selector, { open }, h("summary", summary));
  const unfold = () => details.childElementCount === 1 && details.append(h("div.fold", content()));
  details.addEventListener("toggle", unfold);
  if (open) unfold();
  return details;
}
