// One submission: its result, its program and its facts.

import { to } from "../core/addresses.js";
import { get, isAdmin, post, remove } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { shortId } from "../core/format.js";
import { listing } from "../parts/code.js";
import { confirmed } from "../parts/dialogs.js";
import { problemTests } from "../parts/given-tests.js";
import { resultView } from "../parts/result.js";
import { earlier, problemLink, submissionLink } from "../parts/submission-columns.js";
import { action, card, facts, heading, time } from "../parts/widgets.js";

const about = (result) =>
  facts({
    Owner: result.owner,
    User: result.user,
    Language: [result.language, result.language_version].filter(Boolean).join(" "),
    Libraries: result.environment,
    Image: result.image,
    Isolation: result.isolation,
    Problem: result.problem && [problemLink(result), `, version ${result.problem_version}`],
    Submitted: time(result.created_at),
    Finished: result.finished_at && time(result.finished_at),
    "Kept until": result.expires_at && time(result.expires_at),
    Priority: result.priority,
    Batch: result.batch && h("a.id", { href: to("batches", result.batch) }, shortId(result.batch)),
    "Rejudge of": result.rejudge_of && submissionLink(result.rejudge_of),
    Before: earlier(result),
    Callback:
      result.callback &&
      [result.callback.state, result.callback.last_error].filter(Boolean).join(": "),
  });

export async function submissionPage({ name: id, signal }) {
  const path = ["submissions", id];
  const {
    source,
    files = {},
    ...first
  } = await get(path, { signal, query: { include: "source" } });
  const [mayReveal, publicTests] = await Promise.all([
    isAdmin(signal),
    problemTests(first, signal),
  ]);
  const [problems, summary, outcome] = [h("div"), h("div.padded"), h("div")];
  let watching = new AbortController();

  const reveal = action("Show hidden tests", problems, async () => {
    const query = { include: "hidden" };
    show(await get(path, { signal, query }), await problemTests(first, signal, query), query);
  });

  function show(result, given, query) {
    function onChange(latest) {
      refill(summary, about(latest));
      reveal.hidden = Boolean(query) || !latest.tests.some((test) => test.hidden);
    }
    watching.abort();
    watching = new AbortController();
    fill(
      outcome,
      resultView(result, {
        signal: AbortSignal.any([signal, watching.signal]),
        query,
        given,
        onChange,
      }),
    );
  }

  async function rejudge() {
    location.hash = to("batches", (await post("rejudges", { submissions: [id] })).id);
  }

  async function discard() {
    if (
      !(await confirmed(
        "Delete this submission?",
        "Its program and its result go for good.",
        "Delete",
      ))
    )
      return;
    await remove(path);
    location.hash = to("submissions");
  }

  show(first, publicTests);
  return [
    heading(
      ["Submission ", h("span.id.quiet", id)],
      mayReveal && reveal,
      typeof source === "string" &&
        h("a.button", { href: to("", "", { from: id }) }, "Edit a copy"),
      action("Rejudge", problems, rejudge),
      action("Delete", problems, discard),
    ),
    problems,
    card(null, summary),
    h(
      "div.halves",
      outcome,
      h(
        "div.stack",
        source !== null && card("Source", listing(source, first.language)),
        Object.entries(files).map(([name, data]) => card(name, listing(data, first.language))),
        first.metadata !== null &&
          card("Metadata", listing(JSON.stringify(first.metadata, null, 2), "json")),
      ),
    ),
  ];
}
