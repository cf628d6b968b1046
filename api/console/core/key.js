// The API key, and news about it.

import { forThisTab, lasting } from "./storage.js";

const news = new EventTarget();

export const currentKey = () => forThisTab.get("key") ?? lasting.get("key");
export const isKeyRemembered = () => Boolean(lasting.get("key"));

/** null forgets it. */
export function setKey(key, remember = false) {
  lasting.set("key", remember ? key : null);
  forThisTab.set("key", remember ? null : key);
  news.dispatchEvent(new Event("change"));
}

export const onKeyChange = (listener) => news.addEventListener("change", listener);
export const reportKeyWanted = () => news.dispatchEvent(new Event("wanted"));
export const onKeyWanted = (listener) => news.addEventListener("wanted", listener);
