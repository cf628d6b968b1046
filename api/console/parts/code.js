// Text that is shown as it is: source, output and data.

import { h } from "../core/dom.js";
import { highlight } from "./highlight.js";

export const lineNumbers = (text) =>
  text
    .split("\n")
    .map((_, index) => index + 1)
    .join("\n");

/** The API's data is text, {base64} or {blob}. */
function describe(data) {
  if (data === "") return "Empty";
  if (data.blob) return `Too large to show. It is the blob ${data.blob}`;
  return `Not text. In base64: ${data.base64}`;
}

const isText = (data) => typeof data === "string" && data !== "";

/** A labelled block, or nothing if there is no data. */
export function output(label, data) {
  if (data === null || data === undefined) return null;
  const block = h(isText(data) ? "pre" : "pre.quiet", isText(data) ? data : describe(data));
  return h("figure.output", h("figcaption", label), block);
}

export function listing(data, language) {
  if (!isText(data)) return h("p.quiet.padded", describe(data));
  const text = data.replace(/\n$/, "");
  return h(
    "div.listing",
    h("pre.gutter", { "aria-hidden": "true" }, lineNumbers(text)),
    h("pre", highlight(text, language)),
  );
}
