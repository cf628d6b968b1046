// Pages of submissions.

import { get } from "./api.js";

const MAX_REQUESTS = 20;

/** The server searches only so far in one request, so a page may take several. */
export async function readPage(filters, cursor, size, signal) {
  const found = [];
  for (let asked = 0; asked < MAX_REQUESTS; asked++) {
    const query = { ...filters, cursor, tests: false, limit: size - found.length };
    const page = await get("submissions", { query, signal });
    found.push(...page.submissions);
    cursor = page.next_cursor;
    if (!cursor || found.length >= size) break;
  }
  return { found, next: cursor };
}
