// Stores a problem from a zipped package or from JSON.

import { to } from "../core/addresses.js";
import { upload } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { errorNotice } from "./states.js";
import { card, field } from "./widgets.js";

const nameFor = (file) =>
  file.name
    .replace(/\.(zip|json)$/i, "")
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[.-]+/, "")
    .slice(0, 128);

export function uploadForm(problems, signal) {
  const chooser = h("input", {
    type: "file",
    accept: ".zip,.json",
    required: true,
    "aria-label": "Package",
    onchange: suggestName,
  });
  const name = h("input", {
    required: true,
    pattern: "\\w[\\w.\\-]{0,127}",
    title: "Letters, digits and _, and after the first also . and -",
    spellcheck: "false",
    oninput: sayVersion,
  });
  const [hint, state] = [h("small.quiet"), h("div")];
  const button = h("button.primary", "Upload");
  let suggested = "";

  function suggestName() {
    if (chooser.files.length && name.value === suggested)
      name.value = suggested = nameFor(chooser.files[0]);
    sayVersion();
  }

  function sayVersion() {
    const known = problems.find((problem) => problem.name === name.value);
    fill(hint, known && `This adds a version to ${known.name}. Earlier versions stay.`);
  }

  function showProgress(share) {
    const text =
      share < 1
        ? `Sending: ${Math.floor(share * 100)}%`
        : "Reading the package. Deriving a time limit can take minutes.";
    fill(state, h("p.row.quiet", { role: "status" }, h("i.spinner"), text));
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    const [file] = chooser.files;
    showProgress(0);
    try {
      const mediaType = /\.json$/i.test(file.name) ? "application/json" : "application/zip";
      const stored = await upload(["problems", name.value], file, mediaType, showProgress);
      if (!signal.aborted) location.hash = to("problems", stored.name);
    } catch (error) {
      fill(state, errorNotice(error));
    }
    button.ariaDisabled = null;
  }

  function ondrop(event) {
    event.preventDefault();
    chooser.files = event.dataTransfer.files;
    suggestName();
  }

  return card(
    "Upload a problem",
    h(
      "form.padded.stack",
      { onsubmit },
      h(
        "label.drop",
        { ondrop, ondragover: (event) => event.preventDefault() },
        h(
          "span",
          "Drop a zipped Kattis or Polygon package, a zipped folder of tests, or a problem in JSON.",
        ),
        chooser,
      ),
      field("Name", name),
      hint,
      state,
      h("div.actions", button),
    ),
  );
}
