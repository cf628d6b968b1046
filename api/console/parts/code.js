// Text that is shown as it is: source, output and data.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes } from "../core/format.js";
import { highlight } from "./highlight.js";

const PREVIEW_BYTES = 64 << 10;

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

/** The start of a reply's body, as a block. The rest is not downloaded. */
export async function preview(reply) {
  const reader = reply.body.getReader();
  const parts = [];
  for (let size = 0; size <= PREVIEW_BYTES; size += parts.at(-1).length) {
    const { value, done } = await reader.read();
    if (done) break;
    parts.push(value);
  }
  reader.cancel().catch(() => {});
  const read = new Blob(parts);
  const text = await read.slice(0, PREVIEW_BYTES).text();
  if (text.includes("\0")) return [h("pre.quiet", "Not text")];
  const cut = read.size > PREVIEW_BYTES && h("small", `The first ${bytes(PREVIEW_BYTES)}`);
  return [text ? h("pre", text) : h("pre.quiet", "Empty"), cut].filter(Boolean);
}

/** It is filled in once the blob has been read. Only its owner and an admin may read it. */
function blobBlock(data) {
  const block = h("pre.quiet", "Loading");
  request("GET", ["blobs", data.blob])
    .then(preview)
    .then(
      (nodes) => block.replaceWith(...nodes),
      () => block.replaceChildren(describe(data)),
    );
  return block;
}

/** A labelled block, or nothing if there is no data. */
export function output(label, data) {
  if (data === null || data === undefined) return null;
  const figure = (block) => h("figure.output", h("figcaption", label), block);
  if (data.blob) return figure(blobBlock(data));
  return figure(isText(data) ? h("pre", data) : h("pre.quiet", describe(data)));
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
