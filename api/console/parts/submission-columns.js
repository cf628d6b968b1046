// The columns of a table of submissions.

import { to } from "../core/addresses.js";
import { h } from "../core/dom.js";
import { megabytes, score, seconds, shortId } from "../core/format.js";
import { badge } from "./verdicts.js";
import { time } from "./widgets.js";

export const problemLink = ({ problem, problem_version: version }) =>
  problem && h("a", { href: to("problems", problem, { version }) }, problem);

export const submissionLink = (id) => h("a.id", { href: to("submissions", id) }, shortId(id));

export const SUBMISSION_COLUMNS = [
  ["Submission", ({ id }) => submissionLink(id)],
  ["Verdict", ({ verdict, status }) => badge(verdict ?? status)],
  ["Language", ({ language }) => language, "wide"],
  ["Problem", problemLink, "wide name"],
  ["Score", score, "number"],
  ["CPU time", ({ cpu_seconds }) => seconds(cpu_seconds), "number wide"],
  ["Memory", ({ memory_mb }) => megabytes(memory_mb), "number wide"],
  ["Submitted", ({ created_at }) => time(created_at), "number wide quiet"],
];
