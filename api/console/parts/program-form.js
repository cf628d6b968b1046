// The Try page's program: its language, its source and how it is built.

import { fill, h } from "../core/dom.js";
import { draft, familyOf, filesFor, sourceFor } from "./draft.js";
import { editor } from "./editor.js";
import { notice } from "./states.js";
import { options } from "./widgets.js";

const MAX_FILE_BYTES = 1 << 20;

/** `languages` are those that are available; there is at least one. */
export function programForm(languages, runButton, onChange) {
  const named = (name) => languages.find((each) => each.name === name);
  const language = () => named(draft.language) ?? named("python") ?? languages[0];
  const code = editor((text) => (draft.sources[familyOf(language())] = text));
  const [extras, problems, files] = [h("div.extras"), h("div"), h("div.bar.foot.files")];
  const labels = languages.map(({ name, title, version }) => [
    name,
    `${title || name}${version ? ` (${version})` : ""}`,
  ]);
  const picker = h(
    "select",
    { "aria-label": "Language", oninput: () => choose(picker.value) },
    options(labels.sort(([, a], [, b]) => a.localeCompare(b))),
  );

  function drawFiles() {
    const own = filesFor(language());
    function chip(name) {
      function onclick() {
        delete own[name];
        drawFiles();
        onChange();
      }
      const label = `Remove ${name}`;
      return h(
        "span.name",
        name,
        h("button.plain", { type: "button", "aria-label": label, onclick }, "×"),
      );
    }
    files.hidden = !Object.keys(own).length;
    fill(files, h("small", "Sent with it"), Object.keys(own).map(chip));
  }

  function choose(name) {
    draft.language = name;
    const { flags, environments } = language();
    const family = familyOf(language());
    picker.value = language().name;
    code.load(sourceFor(language()), family);
    fill(problems);
    drawFiles();
    fill(
      extras,
      flags.length > 0 &&
        h("input", {
          "aria-label": "Compiler flags",
          placeholder: "Compiler flags",
          spellcheck: "false",
          value: draft.flags[family] ?? "",
          oninput: ({ target }) => (draft.flags[family] = target.value),
        }),
      environments.length > 0 &&
        h(
          "select",
          {
            "aria-label": "Libraries",
            value: environments.includes(draft.environment) ? draft.environment : "",
            oninput: ({ target }) => (draft.environment = target.value),
          },
          options([["", "No libraries"], ...environments.map((each) => [each, each])]),
        ),
    );
  }

  async function open({ target }) {
    const [file] = target.files;
    if (!file) return;
    if (file.size > MAX_FILE_BYTES) {
      fill(problems, notice("bad", `${file.name} is over the editor's limit of 1 MB.`));
    } else {
      const fits = ({ extensions }) => extensions.some((ending) => file.name.endsWith(ending));
      const its =
        [language(), ...languages.filter((each) => !each.variant_of)].find(fits) ?? language();
      draft.sources[familyOf(its)] = await file.text();
      choose(its.name);
      onChange();
    }
    target.value = "";
  }

  choose(draft.language);
  const chooser = h("input", { type: "file", hidden: true, onchange: open });
  const openButton = h(
    "button.plain",
    { type: "button", onclick: () => chooser.click() },
    "Open a file",
  );
  const bar = h("div.bar", picker, openButton, chooser, runButton);
  const foot = h("div.bar.foot", extras, code.hint);
  return { element: h("section.card", bar, problems, code.element, files, foot), language };
}
