// The columns of a table of submissions.

import { to } from "../core/addresses.js";
import { h } from "../core/dom.js";
import { megabytes, number, score, seconds, shortId } from "../core/format.js";
import { badge, partialMark } from "./verdicts.js";
import { time } from "./widgets.js";

export const problemLink = ({ problem, problem_version: version }) =>
  problem && h("a", { href: to("problems", problem, { version }) }, problem);

export const submissionLink = (id) => h("a.id", { href: to("submissions", id) }, shortId(id));

function state(result) {
  const { verdict, status, tests_done, tests_total } = result;
  return h(
    "span.marks",
    badge(verdict ?? status),
    status === "running" && h("small", `${number(tests_done)} / ${number(tests_total)}`),
    partialMark(result),
  );
}

/** What a rejudge has changed. */
export function earlier({ changed, previous_verdict: verdict, previous_score: points }) {
  if (!changed) return changed === false && h("span.quiet", "The same");
  if (!verdict) return "No verdict";
  return h("span.marks", badge(verdict), points !== null && h("small", `score ${number(points)}`));
}

/** @type {[title: string, cell: (row: any) => any, classes?: string][]} */
export const SUBMISSION_COLUMNS = [
  ["Submission", ({ id }) => submissionLink(id)],
  ["Verdict", state],
  ["Before", earlier, "wide"],
  ["Owner", ({ owner }) => owner, "wide name"],
  ["User", ({ user }) => user, "wide name"],
  ["Language", ({ language }) => language, "wide"],
  ["Problem", problemLink, "wide name"],
  ["Score", score, "number"],
  ["CPU time", ({ cpu_seconds }) => seconds(cpu_seconds), "number wide"],
  ["Memory", ({ memory_mb }) => megabytes(memory_mb), "number wide"],
  ["Submitted", ({ created_at }) => time(created_at), "number wide quiet"],
];
