// One test's result: a line with its verdict, time and memory, which opens to its output.

import { h } from "../core/dom.js";
import { megabytes, score, seconds, sentence } from "../core/format.js";
import { output } from "./code.js";
import { difference } from "./difference.js";
import { badge, isFailure } from "./verdicts.js";
import { facts, folded } from "./widgets.js";

/** How much of a limit was used. */
function gauge(format, used, limit) {
  const share = limit && used ? Math.min(used / limit, 1) : 0;
  const bar = h(share > 0.9 ? "i.warn" : "i", { style: { width: `${share * 100}%` } });
  return h(
    "span.gauge",
    h("span", format(used), limit && used !== null && h("small", ` / ${format(limit)}`)),
    used !== null && h("span.track", share > 0 && bar),
  );
}

const COMPARED = ["accepted", "wrong_answer", "partially_accepted"];

function whatWasCut({ verdict, truncated }) {
  if (verdict === "output_limit_exceeded") return "Stopped at the limit, and not compared";
  if (!truncated) return null;
  return `Only a part is shown${COMPARED.includes(verdict) ? "; the verdict is on all of it" : ""}`;
}

function details(test, given) {
  if (test.verdict === "skipped") return h("p.quiet", sentence(test.message ?? "It was not run."));
  if (test.hidden && test.stdout === null) {
    return h("p.quiet", "This test is hidden, so its input and output are not shown.");
  }
  return [
    test.difference ? difference(test.difference) : test.message && h("p.message", test.message),
    h(
      "div.outputs",
      output("Input", given?.stdin),
      isFailure(test.verdict) && output("Expected output", given?.expected),
      output("Output", test.stdout),
      output("The end of the output", test.stdout_tail),
      "returned" in test && output("Returned", JSON.stringify(test.returned)),
      output("For the jury", test.judge_message),
      Object.entries(test.files ?? {}).map(([name, data]) => output(name, data)),
    ),
    test.transcript && output("Transcript", test.transcript),
    test.stderr && output("Standard error", test.stderr),
    output("The end of standard error", test.stderr_tail),
    facts({
      Score: test.max_score !== 0 && score(test),
      "Wall time": seconds(test.wall_seconds),
      "Exit code": test.exit_code?.toString(),
      Signal: test.signal,
      Output: whatWasCut(test),
    }),
  ];
}

/** `given` is the test as it was submitted, where that is known. */
export function testRow(test, { limits, given, open }) {
  const applied = test.limits ?? limits;
  const summary = [
    h("span.name", /^\d+$/.test(test.name) ? `Test ${test.name}` : test.name),
    h("span", badge(test.verdict)),
    gauge(seconds, test.cpu_seconds, applied?.cpu_seconds),
    gauge(megabytes, test.memory_mb, applied?.memory_mb),
  ];
  const selector = isFailure(test.verdict) ? "details.test.failed" : "details.test";
  return folded(selector, summary, () => details(test, given), open);
}
