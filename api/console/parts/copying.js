// "Edit a copy": puts a submission's program in the draft.

import { get } from "../core/api.js";
import { confirmed } from "./dialogs.js";
import { chooseProblem, draft, familyOf, wouldLose } from "./draft.js";
import { notice } from "./states.js";

/** Returns a notice of how the copy differs from the submission, if it does. */
export async function copySubmission(id, languages, signal) {
  const old = await get(["submissions", id], { signal, query: { include: "source" } });
  const language = languages.find(({ name }) => name === old.language);
  if (!language) return notice("bad", `Nothing was copied: ${old.language} is not available.`);
  if (typeof old.source !== "string") {
    return notice("bad", "Nothing was copied: its source is not text that the editor can hold.");
  }
  if (wouldLose(language, old.source, old.files)) {
    const loss = `The copy takes the place of the ${language.title} program that you have written.`;
    if (!(await confirmed("Replace your draft?", loss, "Replace it")) || signal.aborted) return;
  }
  draft.sources[familyOf(language)] = old.source;
  draft.files[familyOf(language)] = old.files;
  Object.assign(draft, { language: old.language, environment: old.environment ?? "" });
  const hadOwnTests = !old.problem || old.own_tests;
  chooseProblem(hadOwnTests ? "" : old.problem);
  draft.samplesOnly = old.only === "samples";
  if (hadOwnTests) {
    return notice("warn", "Its tests cannot be copied, so this copy runs against the ones below.");
  }
  if (Array.isArray(old.only))
    return notice("warn", "It ran on some tests; this copy runs on all.");
}
