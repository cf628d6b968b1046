// The stored problems, and a form for another.

import { to } from "../core/addresses.js";
import { get, isAdmin } from "../core/api.js";
import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { empty } from "../parts/states.js";
import { uploadForm } from "../parts/upload-form.js";
import { card, heading, table, time } from "../parts/widgets.js";

const COLUMNS = [
  ["Name", ({ name }) => h("a", { href: to("problems", name) }, name), "name"],
  ["Title", ({ title }) => title, "name"],
  ["Tests", ({ tests_total }) => number(tests_total), "number"],
  ["Version", ({ version }) => version, "number wide"],
  ["Stored", ({ created_at }) => time(created_at), "number wide quiet"],
];

export async function problemsPage({ signal }) {
  const [{ problems }, mayUpload] = await Promise.all([
    get("problems", { signal }),
    isAdmin(signal),
  ]);
  const none = empty(
    "No problems yet",
    "A stored problem keeps its tests, limits and checker, so a submission only has to name it.",
  );
  return [
    heading("Problems"),
    h(
      mayUpload ? "div.with-side" : "div",
      card(null, problems.length ? table(COLUMNS, problems) : none),
      mayUpload && uploadForm(problems, signal),
    ),
  ];
}
