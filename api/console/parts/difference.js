// The first line in which output and answer differ, side by side.

import { h } from "../core/dom.js";

/** Words and single spaces: marking half of a number would mislead. */
const pieces = (line) => line?.match(/\s|[^\s,[\]()]+|./gsu) ?? [];

function sharedLength(left, right) {
  const index = left.findIndex((piece, at) => piece !== right[at]);
  return index < 0 ? left.length : index;
}

/** For a returned value, where the server does not say which part differs. */
function guessedSpan(line, other) {
  const [own, theirs] = [pieces(line), pieces(other)];
  const start = sharedLength(own, theirs);
  const end = own.length - sharedLength(own.slice(start).reverse(), theirs.slice(start).reverse());
  return [start, end].map((count) => [...own.slice(0, count).join("")].length);
}

function marked(line, other, span, ended) {
  if (line === null) return h("pre.quiet", ended);
  if (line === "") return h("pre.quiet", "An empty line");
  const [start, end] = span ?? guessedSpan(line, other);
  // The server counts whole characters, and a string's own indexes do not.
  const part = (from, until) => [...line].slice(from, until).join("");
  const visible = part(start, end).replace(/^\s+|\s+$/g, (blank) =>
    blank.replaceAll(" ", "·").replaceAll("\t", "→").replaceAll("\r", "␍").replaceAll("\n", "↵"),
  );
  return h("pre", part(0, start), visible && h("mark", visible), part(end));
}

function side({ title, number, text, span, other, ended }) {
  const lacksBreak = text && span && span[0] === span[1] && other?.endsWith("\n");
  return [
    h("figcaption", text === null ? title : `${title}, line ${number}`),
    marked(text, other, span, ended),
    lacksBreak && h("small", "No line break at its end"),
  ];
}

export function difference({ line, expected, got, expected_line = line, expected_span, got_span }) {
  const answer = { title: "Expected", number: expected_line, text: expected, span: expected_span };
  const output = { title: "Got", number: line, text: got, span: got_span };
  return h(
    "div.difference",
    h("figure.output.good", side({ ...answer, other: got, ended: "The answer has ended" })),
    h("figure.output.bad", side({ ...output, other: expected, ended: "The output has ended" })),
  );
}
