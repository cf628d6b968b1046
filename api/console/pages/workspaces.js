// The list of workspaces. It keeps itself up to date.

import { to } from "../core/addresses.js";
import { get } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { shortId } from "../core/format.js";
import { poll } from "../core/polling.js";
import { empty, errorNotice } from "../parts/states.js";
import { badge } from "../parts/verdicts.js";
import { heading, table, time } from "../parts/widgets.js";

const REFRESH_MS = 2000;
const COLUMNS = [
  ["Workspace", ({ id }) => h("a.id", { href: to("workspaces", id) }, shortId(id))],
  ["Status", ({ status }) => badge(status)],
  ["Owner", ({ owner }) => owner, "name"],
  ["Language", ({ language }) => language, "wide"],
  ["Image", ({ image }) => image?.split("@")[0], "wide name"],
  ["Isolation", ({ isolation }) => isolation, "wide"],
  ["Created", ({ created_at }) => time(created_at), "number wide quiet"],
  ["Ends", ({ expires_at }) => time(expires_at), "number wide quiet"],
];

export async function workspacesPage({ signal }) {
  const [trouble, list] = [h("div"), h("div.card")];

  async function refresh() {
    const { workspaces } = await get("workspaces", { signal });
    const none = empty(
      "No workspaces",
      "A workspace is a jail that keeps its files and processes between calls. Make one with ",
      h("code", "POST /v1/workspaces"),
      ".",
    );
    fill(trouble);
    refill(list, workspaces.length ? table(COLUMNS, workspaces) : none);
  }

  await refresh();
  poll(REFRESH_MS, signal, refresh, (error) => refill(trouble, errorNotice(error)));
  return [heading("Workspaces"), trouble, list];
}
