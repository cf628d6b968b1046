// Write a program, and watch it being judged.

import { note, to } from "../core/addresses.js";
import { get } from "../core/api.js";
import { fill, h, oncePerFrame } from "../core/dom.js";
import { poll } from "../core/polling.js";
import { isUnconfirmed, submit } from "../core/sending.js";
import { copySubmission } from "../parts/copying.js";
import { curlCard } from "../parts/curl.js";
import { chooseProblem, saveDraft, submissionOf } from "../parts/draft.js";
import { byName, problemTests } from "../parts/given-tests.js";
import { programForm } from "../parts/program-form.js";
import { resultView } from "../parts/result.js";
import { empty, errorNotice, waiting } from "../parts/states.js";
import { testsForm } from "../parts/tests-form.js";
import { card } from "../parts/widgets.js";

const RETRY_MS = 2000;
// The latest run, to show again when the user comes back.
let lastRun;

/** `?problem=NAME` picks a problem, and `?from=ID` starts from a submission. May return a notice. */
async function takeFromAddress(query, languages, signal) {
  const said = query.get("from") && (await copySubmission(query.get("from"), languages, signal));
  signal.throwIfAborted();
  if (query.has("problem")) chooseProblem(query.get("problem"));
  // Or a reload would undo the user's changes.
  if (query.size) note(to(""));
  if (query.size) lastRun = null;
  return said;
}

function notSent(submission, error) {
  const advice = "It may have been submitted. Run it again unchanged, and it is still judged once.";
  const said = isUnconfirmed(submission)
    ? [h("h2.verdict.warn", "No reply"), h("p", advice)]
    : h("h2.verdict.bad", "Not submitted");
  return card(null, h("div.padded.stack", said, errorNotice(error)));
}

function waitForLanguage(signal, reload) {
  poll(RETRY_MS, signal, async () => {
    const { languages } = await get("languages", { signal });
    if (languages.some((language) => language.available)) reload();
  });
  const link = h("a", { href: to("status") }, "See the workers");
  return empty("No language is ready", "A language is offered once a worker has proved it. ", link);
}

export async function tryPage({ query, signal, reload }) {
  const [{ languages }, { problems }] = await Promise.all([
    get("languages", { signal }),
    get("problems", { signal }),
  ]);
  const available = languages.filter((language) => language.available);
  if (!available.length) return waitForLanguage(signal, reload);
  const said = await takeFromAddress(query, available, signal);

  const curl = curlCard();
  const outcome = h(
    "div.stack.outcome",
    card(null, empty("No result yet", "Run the program to see its verdicts, test by test.")),
  );
  // The first click's reply can come before the second click of a double one.
  const onclick = (event) => event.detail > 1 && event.preventDefault();
  const program = programForm(available, h("button.primary", { onclick }, "Run"), onChange);
  let latest = new AbortController();
  let isSending = false;

  function onChange() {
    saveDraft();
    curl.show(submissionOf(program.language()));
  }

  function show(result, given) {
    fill(
      outcome,
      resultView(result, { signal: AbortSignal.any([signal, latest.signal]), given }),
      h("p.aside", h("a", { href: to("submissions", result.id) }, "Open this submission's page")),
    );
  }

  async function run(event) {
    event.preventDefault();
    if (isSending) return;
    isSending = true;
    latest.abort();
    latest = new AbortController();
    fill(outcome, card(null, waiting("Sending")));
    const submission = submissionOf(program.language());
    try {
      const first = await submit(submission);
      const given = first.problem ? await problemTests(first) : byName(submission.tests);
      lastRun = { id: first.id, given };
      show(first, given);
    } catch (error) {
      fill(outcome, notSent(submission, error));
    }
    isSending = false;
    // On a narrow screen the result is below the form.
    if (outcome.offsetTop > form.offsetTop) outcome.scrollIntoView();
    else if (outcome.getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  const form = h(
    "form.stack",
    { onsubmit: run, oninput: oncePerFrame(onChange) },
    program.element,
    testsForm(problems, onChange),
    curl.element,
  );
  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    if (event.target.closest("dialog")) return;
    event.preventDefault();
    if (!event.repeat) form.requestSubmit();
  }
  addEventListener("keydown", onkeydown, { signal });
  // A tab in the background has no frames, so what was typed last may not be saved yet.
  addEventListener("pagehide", saveDraft, { signal });
  onChange();
  // It may have been deleted since, or belong to another key.
  const earlier = lastRun && (await get(["submissions", lastRun.id], { signal }).catch(() => null));
  if (earlier) show(earlier, lastRun.given);
  return [h("h1.unseen", "Try code"), said, h("div.halves", form, outcome)];
}
