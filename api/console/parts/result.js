// A submission's result, which fills in test by test while it is being judged.

import { get, post } from "../core/api.js";
import { fill, h, oncePerFrame, refill } from "../core/dom.js";
import { count, megabytes, number, score, seconds, words } from "../core/format.js";
import { poll } from "../core/polling.js";
import { events } from "../core/streams.js";
import { output } from "./code.js";
import { errorNotice, notice } from "./states.js";
import { testRow } from "./test-row.js";
import { badge, isFailure, isFinal, partialMark, tone } from "./verdicts.js";
import { action, facts, folded, table } from "./widgets.js";

const STATUS_MS = 500;
const MAX_CELLS = 120;
const FEW_TESTS = 8;

function progress({ status, tests, tests_total, message, queue_position: place }) {
  if (status === "queued") {
    return `Waiting for a worker${place ? `, at about place ${number(place)} in the queue` : ""}`;
  }
  if (status === "running") return `${number(tests.length)} of ${count(tests_total, "test")} done`;
  if (message || status === "cancelled") return message;
  if (tests.every((test) => test.verdict === "completed")) return "It ran, with nothing to compare";
  const passed = tests.filter((test) => tone(test.verdict) === "good");
  return `${number(passed.length)} of ${count(tests.length, "test")} passed`;
}

/** A cell for each test or, where there are many, for each run of them. */
function strip({ tests, tests_total }) {
  const size = Math.ceil(tests_total / MAX_CELLS) || 1;
  const cells = Array.from({ length: Math.ceil(tests_total / size) }, (_, index) => {
    const run = tests.slice(index * size, (index + 1) * size);
    const test = run.find((each) => isFailure(each.verdict)) ?? run[0];
    return h("i", { class: test && tone(test.verdict) });
  });
  return h("div.strip", { "aria-hidden": "true" }, cells);
}

function summary(result) {
  const state = result.verdict ?? result.status;
  const { compile, tests } = result;
  return [
    h(`h2.verdict.${tone(state)}`, !isFinal(result) && h("i.spinner"), words(state)),
    partialMark(result) && h("p", partialMark(result)),
    h("p.message", progress(result)),
    (tests.length > 0 || !isFinal(result)) && strip(result),
    result.verdict &&
      tests.length > 0 &&
      facts({
        Score: result.max_score !== 0 && score(result),
        "Longest time": seconds(result.cpu_seconds),
        "Most memory": megabytes(result.memory_mb),
        Build: compile?.cached
          ? "from the cache"
          : compile?.wall_seconds && seconds(compile.wall_seconds),
      }),
  ];
}

function compilerOutput({ ok, output: text }) {
  if (!text) return null;
  if (!ok) return h("div.padded.compiler", output("Compiler", text));
  return folded("details.section", "Compiler warnings", () => output("Compiler", text));
}

const GROUP_COLUMNS = [
  ["Group", (group) => group.name, "name"],
  ["Verdict", (group) => badge(group.verdict)],
  ["Score", score, "number"],
];

/** `given` maps tests' names to what was submitted. `onChange` gets each new state of the result. */
export function resultView(first, { signal, query = {}, given = new Map(), onChange = (_) => {} }) {
  const [head, problems, compiler, groups] = [h("div"), h("div"), h("div"), h("div")];
  const rows = h("div.tests");
  const cancel = action("Cancel", problems, () => post(["submissions", first.id, "cancel"]));
  const onchange = ({ target }) => rows.classList.toggle("failures-only", target.checked);
  const filter = h("label.check", h("input", { type: "checkbox", onchange }), "Failures only");
  const columns = h(
    "div.columns",
    h("span", filter),
    h("span"),
    h("span", "CPU time"),
    h("span", "Memory"),
  );
  let result = { ...first, tests: isFinal(first) ? first.tests : [] };
  let hasOpened = false;

  function rowOf(test) {
    const open =
      !hasOpened &&
      (isFailure(test.verdict) || test.verdict === "completed" || result.tests_total === 1);
    hasOpened ||= open;
    return testRow(test, { limits: result.limits, given: given.get(test.name), open });
  }

  function update(changes) {
    result = { ...result, ...changes };
    refill(head, summary(result));
    if (result.compile && !compiler.hasChildNodes()) fill(compiler, compilerOutput(result.compile));
    cancel.hidden = isFinal(result);
    columns.hidden = !result.tests.length;
    filter.hidden = result.tests_total <= FEW_TESTS;
    onChange(result);
  }

  // A test that ran again after its worker died may differ from its event. Other rows stay as they are.
  function finish(final) {
    const seen = result.tests.slice(0, rows.childElementCount);
    const isStale =
      JSON.stringify([seen, result.limits]) !==
      JSON.stringify([final.tests.slice(0, seen.length), final.limits]);
    if (isStale) fill(rows);
    hasOpened &&= !isStale;
    update(final);
    for (const test of final.tests.slice(rows.childElementCount)) rows.append(rowOf(test));
    fill(
      problems,
      final.warnings?.map((text) => notice("warn", text)),
    );
    fill(groups, final.groups?.length > 0 && table(GROUP_COLUMNS, final.groups));
  }

  async function watch() {
    const updateSoon = oncePerFrame(() => signal.aborted || update({}));
    for await (const [name, value] of events(first.id, { query, signal })) {
      if (name === "open") fill(problems);
      if (name === "outage") fill(problems, notice("warn", value.message, " Trying again…"));
      if (name === "compile") update({ status: "running", compile: value });
      if (name === "result") finish(value);
      if (name === "test") {
        result.tests.push(value);
        result.status = "running";
        rows.append(rowOf(value));
        updateSoon();
      }
    }
  }

  // No event says that the queue has moved, or that a worker has begun.
  function watchForStart() {
    const started = new AbortController();
    poll(STATUS_MS, AbortSignal.any([signal, started.signal]), async () => {
      if (result.status !== "queued") return started.abort();
      const { status, limits, queue_position } = await get(["submissions", first.id], { signal });
      if (result.status !== "queued" || isFinal({ status })) return;
      update({ status, limits, queue_position });
    });
  }

  if (isFinal(first)) finish(first);
  else {
    update({});
    watchForStart();
    watch().catch((error) => {
      cancel.hidden = true;
      fill(head, h("h2.verdict.idle", "No result"));
      fill(problems, errorNotice(error));
    });
  }
  head.role = "status";
  return h(
    "section.card.result",
    { "aria-label": "Result" },
    h("header", head, cancel),
    problems,
    compiler,
    groups,
    columns,
    rows,
  );
}
