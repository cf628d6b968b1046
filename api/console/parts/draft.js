// What the user has written on the Try page. Each tab has its own, which survives a reload.
// A new tab starts from the one that was changed last.

import { forThisTab, lasting } from "../core/storage.js";
import { FIRST_TESTS, STARTERS } from "./starters.js";

const FLOAT_TOLERANCE = 1e-6;

export const draft = {
  language: "python",
  // By family, so that C++17 and C++20 share one.
  sources: {},
  files: {},
  flags: {},
  environment: "",
  tests: structuredClone(FIRST_TESTS),
  problem: "",
  samplesOnly: false,
  cpuSeconds: "2",
  memoryMb: "256",
  comparison: "tokens",
  stopOnFailure: false,
  ...(forThisTab.get("draft") ?? lasting.get("draft")),
};
let saved = JSON.stringify(draft);

/** Only a change is saved, so that a visit does not overwrite what another tab has written. */
export function saveDraft() {
  if (JSON.stringify(draft) === saved) return;
  saved = JSON.stringify(draft);
  forThisTab.set("draft", draft);
  lasting.set("draft", draft);
}

/** "" is the user's own tests. */
export function chooseProblem(name) {
  Object.assign(draft, { problem: name, samplesOnly: false });
}

export const familyOf = (language) => language.variant_of ?? language.name;
export const sourceFor = (language) =>
  draft.sources[familyOf(language)] ?? STARTERS.get(familyOf(language)) ?? "";
export const filesFor = (language) => draft.files[familyOf(language)] ?? {};

/** Whether putting this program in the editor would overwrite something of the user's. */
export function wouldLose(language, source, files) {
  const own = sourceFor(language);
  const isSpare = !own.trim() || own === source || own === STARTERS.get(familyOf(language));
  return !isSpare || Object.keys(filesFor(language)).some((name) => !(name in files));
}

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

/** @returns {Record<string, any>} The body of the request. */
export function submissionOf(language) {
  const stored = { problem: draft.problem, only: draft.samplesOnly ? "samples" : undefined };
  return {
    language: language.name,
    environment: language.environments.includes(draft.environment) ? draft.environment : undefined,
    source: sourceFor(language),
    files: Object.keys(filesFor(language)).length ? filesFor(language) : undefined,
    flags: draft.flags[familyOf(language)]?.match(/\S+/g) ?? undefined,
    ...(draft.problem ? stored : ownRules()),
  };
}
