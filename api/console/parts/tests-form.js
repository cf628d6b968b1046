// What the Try page judges against: the user's own tests and limits, or a stored problem.

import { to } from "../core/addresses.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { chooseProblem, draft } from "./draft.js";
import { notice } from "./states.js";
import { field, options } from "./widgets.js";

const COMPARISONS = [
  ["tokens", "Tokens"],
  ["lines", "Lines"],
  ["exact", "Exact bytes"],
  ["float", "Numbers, to 1e-6"],
];
const MAX_ROWS = 8;

/** The attributes that tie a control to a field of an object. */
const bound = (object, name) => ({
  value: object[name],
  oninput: ({ target }) => (object[name] = target.value),
});

function checkbox(label, name) {
  const oninput = ({ target }) => (draft[name] = target.checked);
  return h("label.check", h("input", { type: "checkbox", checked: draft[name], oninput }), label);
}

function box(test, name, label, placeholder) {
  const area = h("textarea", {
    ...bound(test, name),
    "aria-label": label,
    placeholder,
    spellcheck: "false",
  });
  const fit = () => (area.rows = Math.min(area.value.split("\n").length, MAX_ROWS));
  area.addEventListener("input", fit);
  fit();
  return area;
}

function ownTests(onChange) {
  const list = h("div.own-tests");
  const add = h("button", { type: "button" }, "Add a test");

  function row(test, index) {
    function onclick() {
      draft.tests.splice(index, 1);
      draw();
      add.focus();
    }
    const number = index + 1;
    return [
      h("span.quiet", number),
      box(test, "stdin", `Input of test ${number}`, "No input"),
      box(test, "expected", `Expected output of test ${number}`, "Not compared"),
      h("button.plain", { type: "button", "aria-label": `Remove test ${number}`, onclick }, "×"),
    ];
  }

  function draw() {
    const titles = ["", "Input", "Expected output", ""].map((title) => h("small", title));
    const none = h("p.quiet", "Without tests the program runs once, on empty input.");
    fill(list, draft.tests.length ? [titles, draft.tests.map(row)] : none);
    onChange();
  }

  add.addEventListener("click", () => {
    draft.tests.push({ stdin: "", expected: "" });
    draw();
    [...list.querySelectorAll("textarea")].at(-2).focus();
  });
  draw();
  const limit = (name, min) =>
    h("input", { type: "number", min, step: "any", required: true, ...bound(draft, name) });
  return [
    list,
    h("div.row", add, checkbox("Stop at the first failure", "stopOnFailure")),
    h(
      "div.fields",
      field("CPU seconds", limit("cpuSeconds", 0.001)),
      field("Memory in MB", limit("memoryMb", 1)),
      field("Compare", h("select", bound(draft, "comparison"), options(COMPARISONS))),
    ),
  ];
}

const storedProblem = ({ name, title, tests_total }) => [
  h(
    "p",
    h("a", { href: to("problems", name) }, title ?? name),
    ` has ${count(tests_total, "test")}, and brings its own limits and checker.`,
  ),
  checkbox("Only the tests that are not hidden", "samplesOnly"),
];

export function testsForm(problems, onChange) {
  const body = h("div.padded.stack");
  const chosen = () => problems.find(({ name }) => name === draft.problem);
  const missing = chosen() ? "" : draft.problem;

  function draw() {
    const advice = `The problem ${missing} is not stored any more. Choose what to judge against.`;
    if (!draft.problem) fill(body, ownTests(onChange));
    else fill(body, chosen() ? storedProblem(chosen()) : notice("warn", advice));
  }

  function oninput() {
    chooseProblem(picker.value);
    draw();
  }

  const picker = h(
    "select",
    { "aria-label": "Judge against", value: draft.problem, oninput },
    missing && h("option", { value: missing }, `${missing} (deleted)`),
    h("option", { value: "" }, "My own tests"),
    problems.length > 0 &&
      h(
        "optgroup",
        { label: "Stored problems" },
        options(problems.map(({ name }) => [name, name])),
      ),
  );
  draw();
  return h("section.card", h("div.bar", h("h2", "Tests"), picker), body);
}
