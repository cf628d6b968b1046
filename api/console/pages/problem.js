// One version of a stored problem: its rules, its groups and its tests.

import { to } from "../core/addresses.js";
import { get, isAdmin, post, remove } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { megabytes, number, seconds } from "../core/format.js";
import { output } from "../parts/code.js";
import { confirmed } from "../parts/dialogs.js";
import { notice } from "../parts/states.js";
import { action, card, facts, folded, heading, table, time } from "../parts/widgets.js";

const SCORING = {
  sum: "Sum",
  min: "Lowest score",
  all: "All or nothing",
  max: "Highest score",
  average: "Average",
  product: "Product",
};

const COMPARED = { exact: "bytes", float: "numbers" };

// The API leaves out the fields of a definition that have their default.
function judgedBy({ checker, interactor }) {
  if (interactor) return "an interactor";
  const { type = "tokens", protocol = "testlib" } = checker ?? {};
  return type === "program" ? `a ${protocol} checker` : `comparing ${COMPARED[type] ?? type}`;
}

/** Each group followed by those within it, with its depth and the number of tests below it. */
function groupTree({ groups = [], tests = [] }) {
  const parents = new Map(groups.map(({ name, parent }) => [name, parent]));
  const lineage = (name) => (name ? [name, ...lineage(parents.get(name))] : []);
  const sizes = new Map();
  for (const test of tests) {
    for (const name of new Set(test.groups?.flatMap(lineage)))
      sizes.set(name, (sizes.get(name) ?? 0) + 1);
  }
  const below = (parent, depth) =>
    groups
      .filter((group) => group.parent === parent)
      .flatMap((group) => [
        { ...group, depth, size: sizes.get(group.name) ?? 0 },
        ...below(group.name, depth + 1),
      ]);
  return below(undefined, 0);
}

const GROUP_COLUMNS = [
  ["Group", ({ name, depth }) => h("div", { style: { paddingLeft: `${depth}em` } }, name), "name"],
  [
    "Scoring",
    ({ grader, unscored, scoring = "sum" }) =>
      unscored ? "Not counted" : grader ? "A grader" : (SCORING[scoring] ?? scoring),
  ],
  ["Needs", ({ depends_on }) => depends_on?.join(", "), "name wide"],
  ["Tests", ({ size }) => number(size), "number"],
  ["Points", ({ points }) => number(points), "number"],
];

function testData(test) {
  const data = [
    output("Input", test.stdin),
    output("Expected output", test.expected),
    test.call && output("Call", `${test.call}(${JSON.stringify(test.args ?? []).slice(1, -1)})`),
    "returns" in test && output("Returns", JSON.stringify(test.returns)),
    output("Code", test.code),
    Object.entries(test.files ?? {}).map(([name, content]) => output(name, content)),
  ].flat();
  return data.some(Boolean) ? h("div.outputs", data) : h("p.quiet", "Its data is not shown.");
}

function testList({ tests = [] }) {
  const firstShown = tests.find((test) => !test.hidden);
  return tests.map((test, index) => {
    const summary = [
      h("span.name", test.name ?? `Test ${index + 1}`),
      test.hidden && h("span.badge.idle", "Hidden"),
    ];
    return folded("details.section", summary, () => testData(test), test === firstShown);
  });
}

export async function problemPage({ name, query, signal }) {
  const path = ["problems", name];
  const [info, mayChange] = await Promise.all([
    get(path, { signal, query: { version: query.get("version") } }),
    isAdmin(signal),
  ]);
  const { definition, version } = info;
  const [problems, tests] = [h("div"), h("div", testList(definition))];
  const groups = groupTree(definition);

  const reveal = action("Show hidden tests", problems, async () => {
    fill(
      tests,
      testList((await get(path, { signal, query: { version, include: "hidden" } })).definition),
    );
    reveal.hidden = true;
  });

  async function rejudge() {
    const which = mayChange ? "Each stored submission" : "Each of your submissions";
    const consequence = `${which} is judged again, against the latest version. The old results stay.`;
    if (!(await confirmed(`Rejudge ${name}?`, consequence, "Rejudge"))) return;
    location.hash = to("batches", (await post("rejudges", { problem: name })).id);
  }

  async function discard() {
    if (
      !(await confirmed(`Delete ${name}?`, "Every version goes for good. Results stay.", "Delete"))
    )
      return;
    await remove(path);
    location.hash = to("problems");
  }

  return [
    heading(
      info.title ?? name,
      h("a.button.primary", { href: to("", "", { problem: name }) }, "Solve"),
      h("a.button", { href: to("submissions", "", { problem: name }) }, "Submissions"),
      mayChange && definition.tests?.some((test) => test.hidden) && reveal,
      action("Rejudge", problems, rejudge),
      mayChange && action("Delete", problems, discard),
    ),
    problems,
    info.warnings.map((text) => notice("warn", text)),
    card(
      null,
      h(
        "div.padded",
        facts({
          Name: name,
          Version: [
            version,
            query.has("version") && [
              " · ",
              h("a", { href: to("problems", name) }, "see the latest"),
            ],
          ],
          Stored: time(info.created_at),
          "CPU time": definition.limits ? seconds(definition.limits.cpu_seconds) : "the default",
          Memory: definition.limits ? megabytes(definition.limits.memory_mb) : "the default",
          "Judged by": judgedBy(definition),
          Languages: definition.languages?.join(", "),
        }),
      ),
    ),
    groups.length > 0 && card("Groups", table(GROUP_COLUMNS, groups)),
    card(["Tests ", h("span.quiet", number(info.tests_total))], tests),
  ];
}
