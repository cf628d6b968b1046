// The list of submissions, with filters. It keeps itself up to date.

import { note, to } from "../core/addresses.js";
import { get, request } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { shortId, words } from "../core/format.js";
import { readPage } from "../core/lists.js";
import { poll } from "../core/polling.js";
import { empty, errorNotice } from "../parts/states.js";
import { SUBMISSION_COLUMNS } from "../parts/submission-columns.js";
import { ANY_FAILURE, STATUSES, VERDICTS } from "../parts/verdicts.js";
import { field, heading, options, table } from "../parts/widgets.js";

const REFRESH_MS = 2000;
const PAGE_SIZE = 50;
const FILTERS = ["status", "verdict", "problem", "batch", "owner", "user"];

/** The address of whatever has this id. An unknown one leads to a page that says so. */
async function addressOf(id, signal) {
  const { submissions } = await get("submissions", { signal, query: { ids: id, tests: false } });
  for (const section of submissions.length ? [] : ["batches", "workspaces"]) {
    const reply = await request("GET", [section, id], { signal, also: 404 });
    if (reply.ok) return to(section, id);
  }
  return to("submissions", id);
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
  const [{ problems }, { batches }] = await Promise.all([
    get("problems", { signal }),
    get("batches", { signal }),
  ]);
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name) ?? ""]));
  const [trouble, list] = [h("div"), h("div.stack")];
  const complain = (error) => refill(trouble, errorNotice(error));
  let cursor = query.get("cursor");
  let readings = 0;

  async function refresh() {
    const reading = ++readings;
    const { found, next } = await readPage({ ...filters }, cursor, PAGE_SIZE, signal);
    if (reading !== readings) return;
    const isNarrowed = cursor || Object.values(filters).some(Boolean);
    const link = (label, from) =>
      h("a.button", { href: to("submissions", "", { ...filters, cursor: from }) }, label);
    // A batch's items come in its own order.
    const [first, further] = filters.batch ? ["First", "Next"] : ["Newest", "Older"];
    fill(trouble);
    refill(
      list,
      h("div.card", found.length ? table(SUBMISSION_COLUMNS, found) : nothing(isNarrowed, next)),
      h("div.actions", cursor && link(first), next && link(further, next)),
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
    const id = event.target.elements.submission.value.trim();
    addressOf(id, signal).then((address) => (location.hash = address), complain);
  }

  await refresh();
  poll(REFRESH_MS, signal, refresh, complain);
  return [
    heading("Submissions"),
    h(
      "div.fields",
      filter("status", STATUSES.keys(), words),
      filter("verdict", [ANY_FAILURE, ...VERDICTS.keys()], words),
      filter(
        "problem",
        problems.map(({ name }) => name),
        String,
      ),
      filter(
        "batch",
        batches.map(({ id }) => id),
        shortId,
      ),
      ["owner", "user"].map((name) => filters[name] && filter(name, [], String)),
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
