// Write a program, and watch it being judged.

import { note, to } from "../core/addresses.js";
import { get, post } from "../core/api.js";
import { fill, h, oncePerFrame } from "../core/dom.js";
import { poll } from "../core/polling.js";
import { curlCommand } from "../parts/curl.js";
import { draft, familyOf, saveDraft, submissionOf } from "../parts/draft.js";
import { programForm } from "../parts/program-form.js";
import { resultView } from "../parts/result.js";
import { empty, errorNotice, waiting } from "../parts/states.js";
import { testsForm } from "../parts/tests-form.js";
import { card } from "../parts/widgets.js";

const RETRY_MS = 2000;
// The latest run, to show again when the user comes back.
let lastRun;

/** `?problem=NAME` picks a problem, and `?from=ID` starts from a submission. */
async function takeFromAddress(query, languages, signal) {
  if (query.get("from")) {
    const old = await get(["submissions", query.get("from")], {
      signal,
      query: { include: "source" },
    });
    const language = languages.find(({ name }) => name === old.language);
    if (language && typeof old.source === "string") draft.sources[familyOf(language)] = old.source;
    Object.assign(draft, {
      language: old.language,
      problem: old.problem ?? "",
      environment: old.environment ?? "",
    });
  }
  draft.problem = query.get("problem") ?? draft.problem;
  // Or a reload would undo the user's changes.
  if (query.size && !signal.aborted) note(to(""));
  if (query.size) lastRun = null;
}

/** The tests by name, since a result does not repeat their input. */
async function givenTests(submission) {
  const { tests = [] } = submission.problem
    ? (await get(["problems", submission.problem])).definition
    : submission;
  return new Map(tests.map((test, index) => [test.name ?? `${index + 1}`, test]));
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
  await takeFromAddress(query, languages, signal);

  const command = h("pre");
  const outcome = h(
    "div.stack.outcome",
    card(null, empty("No result yet", "Run the program to see its verdicts, test by test.")),
  );
  const program = programForm(available, h("button.primary", "Run"), onChange);
  let latest = new AbortController();
  let isSending = false;

  function onChange() {
    saveDraft();
    fill(command, curlCommand(submissionOf(program.language())));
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
    try {
      const submission = submissionOf(program.language());
      const given = await givenTests(submission);
      const first = await post("submissions", submission);
      lastRun = { id: first.id, given };
      show(first, given);
    } catch (error) {
      fill(
        outcome,
        card(null, h("div.padded.stack", h("h2.verdict.bad", "Not submitted"), errorNotice(error))),
      );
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
    h("details.card.section", h("summary", "The same with curl"), h("div.fold.output", command)),
  );
  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    if (event.target.closest("dialog")) return;
    event.preventDefault();
    form.requestSubmit();
  }
  addEventListener("keydown", onkeydown, { signal });
  onChange();
  // It may have been deleted since, or belong to another key.
  const earlier = lastRun && (await get(["submissions", lastRun.id], { signal }).catch(() => null));
  if (earlier) show(earlier, lastRun.given);
  return [h("h1.unseen", "Try code"), h("div.halves", form, outcome)];
}
