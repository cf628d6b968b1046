// Starts the console, and shows the page that the address names.

import { h } from "./core/dom.js";
import { onKeyChange } from "./core/key.js";
import { batchPage } from "./pages/batch.js";
import { problemPage } from "./pages/problem.js";
import { problemsPage } from "./pages/problems.js";
import { referencePage } from "./pages/reference.js";
import { statusPage } from "./pages/status.js";
import { submissionPage } from "./pages/submission.js";
import { submissionsPage } from "./pages/submissions.js";
import { tryPage } from "./pages/try.js";
import { workspacePage } from "./pages/workspace.js";
import { workspacesPage } from "./pages/workspaces.js";
import { closeQuestions } from "./parts/dialogs.js";
import { startHeader } from "./parts/header.js";
import { empty, failure, waiting } from "./parts/states.js";

// Each page is `async ({name, query, signal, reload}) => nodes`. Leaving it ends the signal.
const SECTIONS = new Map([
  ["", { title: "Try", page: tryPage }],
  ["submissions", { title: "Submissions", page: submissionsPage, named: submissionPage }],
  ["problems", { title: "Problems", page: problemsPage, named: problemPage }],
  ["workspaces", { title: "Workspaces", page: workspacesPage, named: workspacePage }],
  ["status", { title: "Status", page: statusPage }],
  ["batches", { title: "Batch", named: batchPage, under: "status" }],
  ["api", { title: "API", page: referencePage }],
]);
const main = document.querySelector("main");
let visit = new AbortController();

const noPage = (_) => empty("There is no such page", h("a", { href: "#/" }, "Try some code"));

async function show() {
  visit.abort();
  closeQuestions();
  const { signal } = (visit = new AbortController());
  const [, first = "", name = "", search] =
    location.hash.match(/^#\/?([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  const section = SECTIONS.get(first);
  const page = (name ? section?.named : section?.page) ?? noPage;

  document.title = [name, section?.title, "nsjudge"].filter(Boolean).join(" · ");
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${section?.under ?? first}` ? "page" : null;
  }
  main.replaceChildren(waiting("Loading"));
  let content;
  try {
    const query = new URLSearchParams(search);
    content = await page({ name: decodeURIComponent(name), query, signal, reload: show });
  } catch (error) {
    content = failure(error, show);
  }
  if (!signal.aborted) main.replaceChildren(h("div.page", content));
}

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  show();
});
document.querySelector("#skip").addEventListener("click", () => main.focus());
onKeyChange(show);
startHeader();
show();
