// The queue, the workers, the batches and the languages, as they are now.

import { to } from "../core/addresses.js";
import { get, health } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { count, number, seconds, sentence, shortId } from "../core/format.js";
import { poll } from "../core/polling.js";
import { batchBar, batchCount } from "../parts/batch-progress.js";
import { empty, errorNotice, notice } from "../parts/states.js";
import { badge } from "../parts/verdicts.js";
import { card, folded, heading, table, time } from "../parts/widgets.js";

const REFRESH_MS = 1000;
const MAX_BATCHES = 20;
const HISTORY_READINGS = 60;

// A worker also lists each set of libraries, as in "python+numpy".
const offered = (names) =>
  h("span", { title: names.join(", ") }, names.filter((name) => !name.includes("+")).length);

const WORKER_COLUMNS = [
  ["Worker", ({ name }) => h("span.id", name), "name"],
  ["State", ({ busy }) => (busy ? h("span.badge.busy", "Busy") : h("span.badge.idle", "Idle"))],
  ["Host", ({ host, pid }) => host && `${host}, process ${pid}`, "name wide"],
  ["Isolation", ({ isolation }) => isolation, "wide"],
  ["Cgroup", ({ enforcement }) => enforcement.cgroup ?? "none", "wide"],
  ["Languages", ({ languages }) => offered(languages), "number"],
  ["Version", ({ version }) => version, "number wide quiet"],
];
const BATCH_COLUMNS = [
  ["Batch", ({ id }) => h("a.id", { href: to("batches", id) }, shortId(id))],
  ["Status", ({ status }) => badge(status)],
  ["Verdicts", batchBar, "wide grow"],
  ["Done", batchCount, "number"],
  ["Submitted", ({ created_at }) => time(created_at), "number wide quiet"],
];
const LANGUAGE_COLUMNS = [
  ["Language", ({ name, title }) => title || name],
  ["Name in the API", ({ name }) => h("code", name), "wide"],
  [
    "Version",
    ({ available, version, reason }) => (available ? version : h("span.quiet", reason)),
    "name",
  ],
];

function shareTable(owners, workers) {
  const share = (owner) =>
    h(
      "div.shares",
      h("i.busy", { style: { width: `${(100 * owner.workers) / workers.length}%` } }),
    );
  const columns = [
    ["Owner", ({ owner }) => h("a", { href: to("submissions", "", { owner }) }, owner), "name"],
    ["Share", share, "wide grow"],
    ["Workers", (owner) => `${number(owner.workers)} of ${number(workers.length)}`, "number"],
    ["Jobs waiting", ({ waiting_jobs }) => number(waiting_jobs), "number"],
  ];
  return table(columns, owners);
}

const tile = (title, value, detail, chart) =>
  h("div.card.tile", h("h2", title), h("b", value), h("small", detail), chart);

function chart(values) {
  const top = Math.max(...values, 1);
  const bars = values.map((value) => h("i", { style: { height: `${(100 * value) / top}%` } }));
  return h("div.chart", { "aria-hidden": "true" }, bars);
}

const queued = ({ queue }) => Object.values(queue.queued).reduce((sum, each) => sum + each, 0);

function tiles(history) {
  const { queue, workers, workspaces } = history.at(-1);
  const priorities = Object.entries(queue.queued).map(
    ([name, size]) => `${number(size)}\u00a0${name}`,
  );
  const isWaiting = queue.oldest_job_seconds !== null;
  const next = queue.held - queue.running;
  return h(
    "div.tiles",
    tile("Queued", number(queued({ queue })), priorities.join(" · "), chart(history.map(queued))),
    tile(
      "Running",
      number(queue.running),
      `on ${count(workers.length, "worker")}${next ? `, with ${number(next)} more taken` : ""}`,
      chart(history.map((each) => each.queue.running)),
    ),
    tile(
      "Longest wait",
      seconds(queue.oldest_job_seconds),
      isWaiting ? "of the work that is queued" : "nothing is waiting",
    ),
    tile(
      "Workspaces",
      number(workspaces.held),
      `of ${number(workspaces.capacity)}, with ${count(workspaces.running_calls, "call")} running`,
    ),
  );
}

function batchTable({ batches, error }) {
  if (error?.status === 401) return empty("Batches need a key", "Enter one with Key, at the top.");
  if (error) return empty("Batches cannot be listed", sentence(error.message));
  if (batches.length) return table(BATCH_COLUMNS, batches);
  return empty(
    "No batches yet",
    "A rejudge makes one, and so does ",
    h("code", "POST /v1/batches"),
    ".",
  );
}

function languageTable(signal) {
  const place = h("div");
  get("languages", { signal }).then(
    ({ languages }) =>
      fill(
        place,
        table(
          LANGUAGE_COLUMNS,
          languages.sort((a, b) => b.available - a.available),
        ),
      ),
    (error) => fill(place, errorNotice(error)),
  );
  return place;
}

export async function statusPage({ signal }) {
  const [trouble, live] = [h("div"), h("div.stack")];
  const history = [];

  async function refresh() {
    // Health needs neither a key nor Redis, so it is shown even where batches cannot be.
    const [now, batches] = await Promise.all([
      health(signal),
      get("batches", { signal, query: { limit: MAX_BATCHES } }).catch((error) => ({ error })),
    ]);
    if (history.push(now) > HISTORY_READINGS) history.shift();
    const noWorker = empty(
      "No worker is running",
      "Start one with ",
      h("code", "nsjudge worker"),
      ".",
    );
    refill(
      trouble,
      now.problems.map((text) => notice("bad", sentence(text))),
      now.weaker.map((text) => notice("warn", sentence(text))),
    );
    refill(
      live,
      tiles(history),
      card("Workers", now.workers.length ? table(WORKER_COLUMNS, now.workers) : noWorker),
      h(
        "div",
        now.queue.owners?.length > 0 && card("Owners", shareTable(now.queue.owners, now.workers)),
      ),
      card("Batches", batchTable(batches)),
    );
  }

  await refresh();
  poll(REFRESH_MS, signal, refresh, (error) =>
    refill(trouble, notice("bad", error.message, " These are the last figures.")),
  );
  const [{ version, redis_version }] = history;
  return [
    heading(
      "Status",
      h("span.quiet", `nsjudge ${version}`, redis_version && ` · Redis ${redis_version}`),
    ),
    trouble,
    live,
    folded("details.card.section.flush", h("b", "Languages"), () => languageTable(signal)),
  ];
}
