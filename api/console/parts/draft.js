// What the user has written on the Try page. It survives a reload.

import { lasting } from "../core/storage.js";
import { FIRST_TESTS, STARTERS } from "./starters.js";

const FLOAT_TOLERANCE = 1e-6;

export const draft = {
  language: "python",
  // By family, so that C++17 and C++20 share one.
  sources: {},
  flags: {},
  environment: "",
  tests: structuredClone(FIRST_TESTS),
  problem: "",
  samplesOnly: false,
  cpuSeconds: "2",
  memoryMb: "256",
  comparison: "tokens",
  stopOnFailure: false,
  ...lasting.get("draft"),
};

export const saveDraft = () => lasting.set("draft", draft);
export const familyOf = (language) => language.variant_of ?? language.name;
export const sourceFor = (language) =>
  draft.sources[familyOf(language)] ?? STARTERS.get(familyOf(language)) ?? "";

function ownRules() {
  const tolerance = { absolute: FLOAT_TOLERANCE, relative: FLOAT_TOLERANCE };
  const type = draft.comparison;
  return {
    tests: draft.tests.map(({ stdin, expected }) => ({
      // A box of text looks like whole lines, and programs that read lines count on the last break.
      stdin: asLines(stdin),
      expected: asLines(expected) || undefined,
    })),
    limits: { cpu_seconds: Number(draft.cpuSeconds), memory_mb: Number(draft.memoryMb) },
    checker: type === "tokens" ? undefined : { type, ...(type === "float" && tolerance) },
    stop_on_failure: draft.stopOnFailure || undefined,
  };
}

const asLines = (text) => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

/** The body of the request. */
export function submissionOf(language) {
  const stored = { problem: draft.problem, only: draft.samplesOnly ? "samples" : undefined };
  return {
    language: language.name,
    environment: language.environments.includes(draft.environment) ? draft.environment : undefined,
    source: sourceFor(language),
    flags: draft.flags[familyOf(language)]?.match(/\S+/g) ?? undefined,
    ...(draft.problem ? stored : ownRules()),
  };
}
