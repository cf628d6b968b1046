// Addresses within the console.

/** "?a=1", without the fields that are empty. */
export function queryText(fields = {}) {
  const given = Object.entries(fields).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** to("problems", "echo", {version: 2}) is "#/problems/echo?version=2". */
export function to(section, name, query) {
  return `#/${section}${name ? `/${encodeURIComponent(name)}` : ""}${queryText(query)}`;
}

/** Changes the address without showing the page anew. */
export function note(address) {
  history.replaceState(null, "", address);
}
