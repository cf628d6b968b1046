// The list of submissions, with filters. It keeps itself up to date.

import { note, to } from "../core/addresses.js";
import { get } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { words } from "../core/format.js";
import { poll } from "../core/polling.js";
import { empty, errorNotice } from "../parts/states.js";
import { SUBMISSION_COLUMNS } from "../parts/submission-columns.js";
import { STATUSES, VERDICTS } from "../parts/verdicts.js";
import { field, heading, options, table } from "../parts/widgets.js";

const REFRESH_MS = 2000;
const PAGE_SIZE = 50;
const MAX_REQUESTS = 10;

/** The server searches only so far in one request, so a page may take several. */
async function readPage(filters, cursor, signal) {
  const found = [];
  for (let asked = 0; asked < MAX_REQUESTS; asked++) {
    const query = { ...filters, cursor, tests: false, limit: PAGE_SIZE - found.length };
    const page = await get("submissions", { query, signal });
    found.push(...page.submissions);
    cursor = page.next_cursor;
    if (!cursor || found.length >= PAGE_SIZE) break;
  }
  return { found, next: cursor };
}

function nothing(isNarrowed, next) {
  if (next) return empty("None among these", "Older submissions may match.");
  if (isNarrowed) return empty("No submission matches", "Results are kept for a limited time.");
  return empty(
    "No submissions yet",
    h("a", { href: to("") }, "Try some code"),
    ", or send some to the API.",
  );
}

export async function submissionsPage({ query, signal }) {
  const { problems } = await get("problems", { signal });
  const filters = Object.fromEntries(
    ["status", "verdict", "problem"].map((name) => [name, query.get(name) ?? ""]),
  );
  const [trouble, list] = [h("div"), h("div.stack")];
  const complain = (error) => refill(trouble, errorNotice(error));
  let cursor = query.get("cursor");
  let readings = 0;

  async function refresh() {
    const reading = ++readings;
    const { found, next } = await readPage({ ...filters }, cursor, signal);
    if (reading !== readings) return;
    const isNarrowed = cursor || Object.values(filters).some(Boolean);
    const link = (label, from) =>
      h("a.button", { href: to("submissions", "", { ...filters, cursor: from }) }, label);
    fill(trouble);
    refill(
      list,
      h("div.card", found.length ? table(SUBMISSION_COLUMNS, found) : nothing(isNarrowed, next)),
      h("div.actions", cursor && link("Newest"), next && link("Older", next)),
    );
  }

  function filter(name, values, label) {
    function onchange({ target }) {
      filters[name] = target.value;
      cursor = null;
      note(to("submissions", "", filters));
      refresh().catch(complain);
    }
    // The address may name a problem that has been deleted.
    const choices = [...new Set(["", ...values, filters[name]])].map((value) => [
      value,
      value ? label(value) : "Any",
    ]);
    return field(words(name), h("select", { value: filters[name], onchange }, options(choices)));
  }

  function open(event) {
    event.preventDefault();
    location.hash = to("submissions", event.target.elements.submission.value.trim());
  }

  await refresh();
  poll(REFRESH_MS, signal, refresh, complain);
  return [
    heading("Submissions"),
    h(
      "div.fields",
      filter("status", STATUSES.keys(), words),
      filter("verdict", VERDICTS.keys(), words),
      filter(
        "problem",
        problems.map(({ name }) => name),
        String,
      ),
      h(
        "form",
        { onsubmit: open },
        field(
          "Go to an id",
          h("input", { name: "submission", required: true, placeholder: "Paste it, then Enter" }),
        ),
      ),
    ),
    trouble,
    list,
  ];
}
