// A code editor: a textarea with invisible text, over a coloured copy and beside line numbers.

import { fill, h, oncePerFrame } from "../core/dom.js";
import { lineNumbers } from "./code.js";
import { highlight } from "./highlight.js";
import { indent } from "./indentation.js";

export function editor(onChange) {
  const numbers = h("pre");
  const copy = h("pre.copy", { "aria-hidden": "true" });
  const area = h("textarea", {
    "aria-label": "Source code",
    "aria-describedby": "editor-keys",
    placeholder: "Write or paste a program",
    wrap: "off",
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
    autocorrect: "off",
  });
  let language;
  // Tab indents only once the user has clicked or typed here. Until then it moves on, as anywhere.
  let holdsTab = false;

  function follow() {
    copy.style.translate = `${-area.scrollLeft}px ${-area.scrollTop}px`;
    numbers.style.translate = `0 ${-area.scrollTop}px`;
  }

  function draw() {
    fill(copy, highlight(area.value, language));
    fill(numbers, lineNumbers(area.value));
    follow();
  }

  // Indenting many lines is an input event for each.
  const drawSoon = oncePerFrame(draw);
  area.addEventListener("scroll", follow);
  area.addEventListener("pointerdown", () => (holdsTab = true));
  area.addEventListener("blur", () => (holdsTab = false));
  area.addEventListener("input", () => {
    holdsTab = true;
    drawSoon();
    onChange(area.value);
  });
  area.addEventListener("keydown", (event) => {
    if (!["Tab", "Shift"].includes(event.key)) holdsTab = event.key !== "Escape";
    if (holdsTab) indent(area, event);
  });

  return {
    element: h(
      "div.editor",
      h("div.gutter", { "aria-hidden": "true" }, numbers),
      h("div.sheet", copy, area),
    ),
    hint: h(
      "p.keys",
      { id: "editor-keys" },
      h("span", h("kbd", "Ctrl"), " ", h("kbd", "Enter"), " runs"),
      h("span", h("kbd", "Esc"), " then ", h("kbd", "Tab"), " leaves"),
    ),
    load(text, itsLanguage) {
      area.value = text;
      language = itsLanguage;
      draw();
    },
  };
}
