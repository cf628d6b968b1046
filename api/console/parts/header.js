// The tools in the top bar: the server's pulse, the theme and the key.

import { get, health } from "../core/api.js";
import { h, refill } from "../core/dom.js";
import { count } from "../core/format.js";
import { currentKey, isKeyRefused, onKeyChange, onKeyWanted } from "../core/key.js";
import { poll } from "../core/polling.js";
import { lasting } from "../core/storage.js";
import { askForKey } from "./key-dialog.js";

const PULSE_MS = 5000;

function startPulse() {
  const show = (tone, text) =>
    refill(document.querySelector("#pulse"), h(`i.dot.${tone}`), h("span", text));
  async function read() {
    try {
      const { status, workers, problems } = await health();
      if (status !== "ok") show("bad", "Unavailable");
      else show(problems.length ? "warn" : "good", count(workers.length, "worker"));
    } catch {
      show("bad", "Offline");
    }
  }
  read();
  poll(PULSE_MS, new AbortController().signal, read);
}

function startTheme() {
  const button = document.querySelector("#theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const other = () => ((lasting.get("theme") ?? systemTheme()) === "dark" ? "light" : "dark");
  function apply() {
    document.documentElement.style.colorScheme = lasting.get("theme") ?? "";
    button.textContent = other() === "dark" ? "Dark" : "Light";
    button.setAttribute("title", `Change to the ${other()} theme`);
  }
  button.addEventListener("click", () => {
    // Changing back to the system's theme follows the system again.
    lasting.set("theme", other() === systemTheme() ? null : other());
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

function startKey() {
  const button = document.querySelector("#key");
  let hasAsked;
  function label() {
    button.textContent = isKeyRefused() ? "Key ✗" : currentKey() ? "Key ✓" : "Key";
  }
  function reset() {
    hasAsked = false;
    label();
  }
  button.addEventListener("click", askForKey);
  onKeyChange(reset);
  // Only once for each key, or a page that polls would keep asking.
  onKeyWanted(() => {
    label();
    if (!hasAsked) askForKey();
    hasAsked = true;
  });
  reset();
  // Some pages need no key, and would never find out that this one has been revoked.
  if (currentKey()) get("caller").catch(() => {});
}

export function startHeader() {
  startPulse();
  startTheme();
  startKey();
}
