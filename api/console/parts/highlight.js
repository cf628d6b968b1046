// Colours comments, strings, numbers and common keywords. It is a guess, and parses no language.

import { h } from "../core/dom.js";

const MAX_CHARACTERS = 50_000;
const SLASHES = String.raw`\/\/.*|\/\*[^]*?(?:\*\/|$)`;
/** @type {[RegExp, string][]} */
const COMMENTS = [
  [/^(python|pypy|bash|ruby|perl|r$|julia|nim|elixir|crystal|awk|tcl)/, "(?<![$\\{])#.*"],
  [/^(haskell|lua|sql|ada)/, "--.*"],
  [/^(lisp|scheme|racket|clojure|assembly)/, ";.*"],
  [/^(erlang|prolog|octave)/, "%.*"],
];
const STRINGS = String.raw`"""[^]*?"""|"(?:\\.|[^"\\\n])*"|(?<!\w|[&<])'(?:\\.|[^'\\\n])*'`;
const KEYWORDS = `and as async auto await begin bool break case catch char class const continue def
  defer do done double elif else end enum except extends false False fi final finally float fn for
  from fun func function if impl import in include int interface lambda let long loop match module
  mut namespace new nil None not null or package private pub public raise return static struct
  switch template then throw throws trait true True try type typedef unsigned use using val var
  void while with yield`.split(/\s+/);
const KINDS = ["comment", "string", "literal", "keyword"];

/** The text as strings and spans. */
export function highlight(text, language = "text") {
  if (language === "text" || text.length > MAX_CHARACTERS) return [text];
  const comment = COMMENTS.find(([names]) => names.test(language))?.[1] ?? SLASHES;
  const kinds = [comment, STRINGS, "\\b\\d[\\w.]*", `\\b(?:${KEYWORDS.join("|")})\\b`];
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(new RegExp(`(${kinds.join(")|(")})`, "g"))) {
    const kind = KINDS[found.slice(1).findIndex(Boolean)];
    parts.push(text.slice(end, found.index), h(`span.${kind}`, found[0]));
    end = found.index + found[0].length;
  }
  return [...parts, text.slice(end)];
}
