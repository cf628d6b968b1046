// What is shown in place of content: nothing yet, waiting, and failure.

import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { isKeyRefused } from "../core/key.js";
import { askForKey } from "./key-dialog.js";

const TITLES = { 0: "No connection", 401: "A key is needed", 403: "Not allowed", 404: "Not found" };

export const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p", advice));

export const waiting = (text) => h("div.empty.waiting", { role: "status" }, h("i.spinner"), text);

export const notice = (tone, ...content) =>
  h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, content);

export const errorNotice = (error) => notice("bad", error.message);

/** A whole page that could not be shown. */
export function failure(error, retry) {
  const wantsKey = error.status === 401;
  const title = wantsKey && isKeyRefused() ? "This key is no longer valid" : TITLES[error.status];
  const cure = wantsKey ? "Enter a key" : "Try again";
  return h(
    "div.empty",
    { role: "alert" },
    h("h1", title ?? "This page could not be shown"),
    h("p", wantsKey ? "This server answers only to an API key." : sentence(error.message)),
    h("button", { type: "button", onclick: wantsKey ? askForKey : retry }, cure),
  );
}
