// One batch: its progress, and its results a page at a time.

import { to } from "../core/addresses.js";
import { get, post } from "../core/api.js";
import { fill, h, oncePerFrame, refill } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { poll } from "../core/polling.js";
import { lines } from "../core/streams.js";
import { batchBar, batchCount, outcomes } from "../parts/batch-progress.js";
import { confirmed } from "../parts/dialogs.js";
import { empty, errorNotice, notice, waiting } from "../parts/states.js";
import { SUBMISSION_COLUMNS } from "../parts/submission-columns.js";
import { badge, isFinal } from "../parts/verdicts.js";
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

const progress = (batch) => [
  facts({
    Status: badge(batch.status),
    Done: batchCount(batch),
    Submitted: time(batch.created_at),
    Finished: batch.finished_at && time(batch.finished_at),
  }),
  batchBar(batch),
  h(
    "div.row",
    outcomes(batch).map(([name, size]) => h("span", badge(name), ` ${number(size)}`)),
  ),
  batch.expired > 0 &&
    notice("warn", `${count(batch.expired, "submission")} had expired, and could not be rejudged.`),
];

export async function batchPage({ name: id, query, signal }) {
  const path = ["batches", id];
  let batch = await get(path, { signal });
  const start = Math.max(Number.parseInt(query.get("start")) || 0, 0);
  const size = Math.min(PAGE_SIZE, batch.total - start);
  const [problems, trouble, summary, results] = [
    h("div"),
    h("div"),
    h("div.padded.stack"),
    h("div.card"),
  ];
  const rows = [];
  let isReading = false;

  const cancel = action("Cancel", problems, async () => {
    if (
      !(await confirmed(
        "Cancel this batch?",
        "Items that are finished keep their results.",
        "Cancel the batch",
      ))
    )
      return;
    batch = await post([...path, "cancel"]);
    draw();
  });

  function draw() {
    cancel.hidden = isFinal(batch);
    refill(summary, progress(batch));
    if (size <= 0) refill(results, empty("No items", "There is nothing here to show."));
    else
      refill(
        results,
        rows.length > 0 && table(COLUMNS, rows),
        rows.length < size && waiting(`Waiting for item ${number(start + rows.length)}`),
      );
  }

  async function readRows() {
    if (isReading || rows.length >= size) return;
    isReading = true;
    const drawSoon = oncePerFrame(draw);
    try {
      for await (const line of lines([...path, "results"], {
        signal,
        query: { start: start + rows.length },
      })) {
        // Tests' output can be megabytes, and is not shown here.
        const { tests, ...row } = JSON.parse(line);
        drawSoon();
        if (rows.push(row) === size) break;
      }
    } catch (error) {
      refill(trouble, errorNotice(error));
    }
    isReading = false;
  }

  async function refresh() {
    if (!isFinal(batch)) batch = await get(path, { signal });
    fill(trouble);
    draw();
    readRows();
  }

  draw();
  readRows();
  poll(REFRESH_MS, signal, refresh, (error) => refill(trouble, errorNotice(error)));
  const link = (label, from) => h("a.button", { href: to("batches", id, { start: from }) }, label);
  return [
    heading(["Batch ", h("span.id.quiet", id)], cancel),
    problems,
    trouble,
    card(null, summary),
    results,
    h(
      "div.actions",
      start > 0 && link("Previous", Math.max(start - PAGE_SIZE, 0)),
      start + PAGE_SIZE < batch.total && link("Next", start + PAGE_SIZE),
    ),
  ];
}
