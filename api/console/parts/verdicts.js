// How verdicts and statuses look. One that we do not know yet counts as a failure.

import { h } from "../core/dom.js";
import { words } from "../core/format.js";

export const VERDICTS = new Map([
  ["accepted", "good"],
  ["completed", "good"],
  ["partially_accepted", "warn"],
  ["wrong_answer", "bad"],
  ["time_limit_exceeded", "warn"],
  ["memory_limit_exceeded", "warn"],
  ["output_limit_exceeded", "warn"],
  ["runtime_error", "bad"],
  ["forbidden_syscall", "bad"],
  ["compile_error", "bad"],
  ["judge_error", "odd"],
]);
export const STATUSES = new Map([
  ["queued", "idle"],
  ["running", "busy"],
  ["finished", "good"],
  ["cancelled", "idle"],
]);

const OTHERS = new Map([
  ["skipped", "idle"],
  ["ready", "good"],
]);
// In a filter, it stands for every verdict but a pass.
export const ANY_FAILURE = "any_failure";

export const tone = (name) => VERDICTS.get(name) ?? STATUSES.get(name) ?? OTHERS.get(name) ?? "bad";

export const isFailure = (verdict) => !["good", "idle"].includes(tone(verdict));
export const isFinal = ({ status }) => status === "finished" || status === "cancelled";
export const badge = (name) => h(`span.badge.${tone(name)}`, words(name));

/** The mark of a run that did not meet all of its problem's tests, and so is no solve. */
export function partialMark({ only, own_tests }) {
  const mark = (text) => h("span.badge.partial", text);
  if (own_tests) return mark("Own tests");
  return only && mark(only === "samples" ? "Samples only" : "Some tests only");
}
