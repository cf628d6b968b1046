// One batch: its progress, and its items a page at a time. `?show` picks some of them.

import { to } from "../core/addresses.js";
import { get, post } from "../core/api.js";
import { fill, h, oncePerFrame, refill } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { readPage } from "../core/lists.js";
import { poll } from "../core/polling.js";
import { lines } from "../core/streams.js";
import { batchBar, batchCount, outcomes } from "../parts/batch-progress.js";
import { confirmed } from "../parts/dialogs.js";
import { empty, errorNotice, notice, waiting } from "../parts/states.js";
import { SUBMISSION_COLUMNS } from "../parts/submission-columns.js";
import { ANY_FAILURE, badge, isFailure, isFinal } from "../parts/verdicts.js";
import { action, card, facts, heading, table, time } from "../parts/widgets.js";

const REFRESH_MS = 1000;
const PAGE_SIZE = 100;

// An item that was invalid, or has expired, has an error in place of a submission.
const REFUSED = {
  Submission: (error) => h("div.reason", error.message),
  Verdict: (error) => badge(error.code),
};
const COLUMNS = [
  ["Index", ({ index }) => number(index), "quiet"],
  ...SUBMISSION_COLUMNS.map(([title, cell, classes]) => [
    title,
    (row) => (row.error ? REFUSED[title]?.(row.error) : cell(row)),
    classes,
  ]),
];

function choices(batch, show) {
  const failures = Object.entries(batch.verdicts).filter(([verdict]) => isFailure(verdict));
  const choice = (name, label, size) =>
    size > 0 &&
    h(
      "a.choice",
      { href: to("batches", batch.id, { show: name }), "aria-current": name === show && "true" },
      label,
      ` ${number(size)}`,
    );
  return h(
    "nav.choices",
    { "aria-label": "Items to show" },
    choice("", "All", batch.total),
    choice("changed", "Changed", batch.changed),
    choice(
      ANY_FAILURE,
      "Any failure",
      failures.reduce((sum, [, size]) => sum + size, 0),
    ),
    outcomes(batch).map(([name, size]) => choice(name, badge(name), size)),
  );
}

const progress = (batch, show) => [
  facts({
    Status: badge(batch.status),
    Done: batchCount(batch),
    Submitted: time(batch.created_at),
    Finished: batch.finished_at && time(batch.finished_at),
  }),
  batchBar(batch),
  choices(batch, show),
  batch.expired > 0 &&
    notice("warn", `${count(batch.expired, "submission")} had expired, and could not be rejudged.`),
];

/**
 * Where the rows of a choice come from. The list has every submission as it is now. Only the stream
 * of results has errors and can pick changes, but it waits for each item in turn.
 */
function sourcesOf(show) {
  if (show === "") return { filters: {}, streamed: (row) => row.error };
  if (show === "invalid") return { streamed: (row) => row.error };
  if (show === "changed") return { streamed: (row) => row.changed };
  return { filters: show === "cancelled" ? { status: show } : { verdict: show } };
}

export async function batchPage({ name: id, query, signal }) {
  const path = ["batches", id];
  let batch = await get(path, { signal });
  const show = query.get("show") ?? "";
  const start = Math.max(Number.parseInt(query.get("start")) || 0, 0);
  const { filters, streamed } = sourcesOf(show);
  // Without a choice, a page is a run of indexes. With one, it goes on until it is full.
  const end = show ? batch.total : Math.min(start + PAGE_SIZE, batch.total);
  const [problems, trouble, pages] = [h("div"), h("div"), h("div.actions")];
  const [summary, results] = [h("div.padded.stack"), h("div.card")];
  const complain = (error) => refill(trouble, errorNotice(error));
  const stream = { rows: [], position: start, isOpen: false, isDone: !streamed || start >= end };
  let listed = { found: [], next: null };
  let isListFinal = !filters;

  const cancel = action("Cancel", problems, async () => {
    const consequence = "Items that are finished keep their results.";
    if (!(await confirmed("Cancel this batch?", consequence, "Cancel the batch"))) return;
    batch = await post([...path, "cancel"]);
    draw();
  });

  function nextStart() {
    if (!show) return end < batch.total && end;
    return filters ? listed.next : stream.rows.length === PAGE_SIZE && stream.position;
  }

  function draw() {
    const rows = [
      ...listed.found.map((row) => ({ ...row, index: row.batch_index })),
      ...stream.rows,
    ]
      .filter(({ index }) => index < end)
      .sort((a, b) => a.index - b.index);
    const isWaiting = !stream.isDone && (show || rows.length < end - start);
    const link = (label, from) =>
      h("a.button", { href: to("batches", id, { show, start: from }) }, label);
    cancel.hidden = isFinal(batch);
    refill(summary, progress(batch, show));
    refill(
      results,
      rows.length > 0 && table(COLUMNS, rows),
      isWaiting && waiting("More may follow once the earlier items are done"),
      !isWaiting && !rows.length && empty("No items", "There is nothing here to show."),
    );
    refill(
      pages,
      start > 0 && (show ? link("First", 0) : link("Previous", Math.max(start - PAGE_SIZE, 0))),
      nextStart() && link("Next", nextStart()),
    );
  }

  async function readStream() {
    if (stream.isOpen || stream.isDone) return;
    stream.isOpen = true;
    const drawSoon = oncePerFrame(draw);
    try {
      const asked = { start: stream.position, changed: Boolean(show) };
      for await (const line of lines([...path, "results"], { signal, query: asked })) {
        // Tests' output can be megabytes, and is not shown here.
        const row = { ...JSON.parse(line), tests: [] };
        stream.position = row.index + 1;
        if (streamed(row)) stream.rows.push(row);
        drawSoon();
        if (stream.position >= end || stream.rows.length === PAGE_SIZE) break;
      }
      stream.isDone = true;
      drawSoon();
    } catch (error) {
      complain(error);
    }
    stream.isOpen = false;
  }

  async function refresh() {
    if (!isFinal(batch)) batch = await get(path, { signal });
    if (!isListFinal) {
      const wasFinal = isFinal(batch);
      listed = await readPage({ ...filters, batch: id }, start, PAGE_SIZE, signal);
      isListFinal = wasFinal;
    }
    fill(trouble);
    draw();
    readStream();
  }

  await refresh();
  poll(REFRESH_MS, signal, refresh, complain);
  return [
    heading(["Batch ", h("span.id.quiet", id)], cancel),
    problems,
    trouble,
    card(null, summary),
    results,
    pages,
  ];
}
