// The first line in which output and answer differ, side by side.

import { h } from "../core/dom.js";

/** Words and single spaces: marking half of a number would mislead. */
const pieces = (line) => line?.match(/\s|[^\s,[\]()]+|./gs) ?? [];

function sharedLength(left, right) {
  const index = left.findIndex((piece, at) => piece !== right[at]);
  return index < 0 ? left.length : index;
}

function marked(line, other) {
  if (line === null) return h("pre.quiet", "The output ends here");
  if (line === "") return h("pre.quiet", "An empty line");
  const [own, theirs] = [pieces(line), pieces(other)];
  const start = sharedLength(own, theirs);
  const end = own.length - sharedLength(own.slice(start).reverse(), theirs.slice(start).reverse());
  const differing = own.slice(start, end).join("");
  const visible = differing.replace(/^\s+|\s+$/g, (blank) =>
    blank.replaceAll(" ", "·").replaceAll("\t", "→").replaceAll("\r", "␍").replaceAll("\n", "↵"),
  );
  return h(
    "pre",
    own.slice(0, start).join(""),
    visible && h("mark", visible),
    own.slice(end).join(""),
  );
}

export function difference({ line, expected, got }) {
  return h(
    "div.difference",
    h("figure.output.good", h("figcaption", `Expected, line ${line}`), marked(expected, got)),
    h("figure.output.bad", h("figcaption", `Got, line ${line}`), marked(got, expected)),
  );
}
