// The API key, and news about it.

import { forThisTab, lasting } from "./storage.js";

const news = new EventTarget();
let announcedKey = currentKey();
let refusedKey;

export function currentKey() {
  // No tab can reach another's storage, so each drops its key once it sees a later sign-out.
  if (forThisTab.get("signOuts") !== lasting.get("signOuts")) forThisTab.set("key", null);
  return forThisTab.get("key") ?? lasting.get("key");
}

export const isKeyRemembered = () => Boolean(lasting.get("key"));
export const isKeyRefused = () => Boolean(refusedKey) && refusedKey === currentKey();

function announce() {
  announcedKey = currentKey();
  news.dispatchEvent(new Event("change"));
}

export function setKey(key, remember) {
  lasting.set("key", remember ? key : null);
  forThisTab.set("key", remember ? null : key);
  forThisTab.set("signOuts", lasting.get("signOuts"));
  announce();
}

/** Signs every tab out. */
export function forgetKey() {
  lasting.set("signOuts", lasting.get("signOuts") + 1);
  setKey(null, false);
}

/** The server has refused a request with this key, or with none. */
export function reportKeyWanted(key) {
  if (key !== currentKey()) return;
  refusedKey = key;
  news.dispatchEvent(new Event("wanted"));
}

export const onKeyChange = (listener) => news.addEventListener("change", listener);
export const onKeyWanted = (listener) => news.addEventListener("wanted", listener);

addEventListener("storage", () => currentKey() !== announcedKey && announce());
