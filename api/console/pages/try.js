// Write a program, and watch it being judged.

import { note, to } from "../core/addresses.js";
import { get, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { curlCommand } from "../parts/curl.js";
import { draft, familyOf, saveDraft, submissionOf } from "../parts/draft.js";
import { programForm } from "../parts/program-form.js";
import { resultView } from "../parts/result.js";
import { empty, errorNotice, waiting } from "../parts/states.js";
import { testsForm } from "../parts/tests-form.js";
import { card } from "../parts/widgets.js";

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
}

/** The tests by name, since a result does not repeat their input. */
async function givenTests(submission) {
  const { tests = [] } = submission.problem
    ? (await get(["problems", submission.problem])).definition
    : submission;
  return new Map(tests.map((test, index) => [test.name ?? `${index + 1}`, test]));
}

const noLanguage = () =>
  empty(
    "No language is ready",
    "A language is offered once a worker has proved it. ",
    h("a", { href: to("status") }, "See the workers"),
  );

export async function tryPage({ query, signal }) {
  const [{ languages }, { problems }] = await Promise.all([
    get("languages", { signal }),
    get("problems", { signal }),
  ]);
  const available = languages.filter((language) => language.available);
  if (!available.length) return noLanguage();
  await takeFromAddress(query, languages, signal);

  const command = h("pre");
  const outcome = h(
    "div.stack.outcome",
    card(
      null,
      empty(
        "No result yet",
        "Run the program, and each test's verdict shows here as soon as it is known.",
      ),
    ),
  );
  const program = programForm(available, h("button.primary", "Run"), onChange);
  let latest = new AbortController();
  let isSending = false;

  function onChange() {
    saveDraft();
    fill(command, curlCommand(submissionOf(program.language())));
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
      fill(
        outcome,
        resultView(first, { signal: AbortSignal.any([signal, latest.signal]), given }),
        h("p.aside", h("a", { href: to("submissions", first.id) }, "Open this submission's page")),
      );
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
    { onsubmit: run, oninput: onChange },
    program.element,
    testsForm(problems, onChange),
    h("details.card.section", h("summary", "The same with curl"), h("div.fold.output", command)),
  );
  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  }
  document.querySelector("main").addEventListener("keydown", onkeydown, { signal });
  onChange();
  return [h("h1.unseen", "Try code"), h("div.halves", form, outcome)];
}
