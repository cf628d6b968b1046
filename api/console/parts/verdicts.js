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

export const tone = (name) =>
  VERDICTS.get(name) ?? STATUSES.get(name) ?? (name === "skipped" ? "idle" : "bad");

export const isFailure = (verdict) => !["good", "idle"].includes(tone(verdict));
export const isFinal = ({ status }) => status === "finished" || status === "cancelled";
export const badge = (name) => h(`span.badge.${tone(name)}`, words(name));
