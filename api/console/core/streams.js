// Replies that go on while the work does. EventSource cannot send a key, so these use fetch.

import { ApiError, request, unreachable } from "./api.js";
import { parse } from "./json.js";
import { pause } from "./polling.js";

const RETRY_MS = 1500;

/** The lines of a reply. Leaving the loop closes the connection. */
export async function* lines(path, options) {
  const response = await request("GET", path, options);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (;;) {
      const { value, done } = await reader.read().catch(() => {
        throw unreachable();
      });
      if (done) return;
      const parts = value.split("\n");
      parts[0] = rest + parts[0];
      rest = parts.pop();
      yield* parts;
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** A submission's events as [name, value], up to `result`. After an `outage` it resumes. */
export async function* events(id, { query, signal }) {
  const headers = {};
  while (!signal.aborted) {
    try {
      let fields = {};
      for await (const line of lines(["submissions", id, "events"], { query, signal, headers })) {
        if (line === ": open") yield ["open"];
        const [, name, value] = line.match(/^(\w+): (.*)$/s) ?? [];
        if (name) fields[name] = value;
        if (line || !fields.event) continue;
        const data = parse(fields.data);
        if (fields.event === "error") {
          throw new ApiError(data.error.code === "not_found" ? 404 : 503, data.error);
        }
        yield [fields.event, data];
        if (fields.event === "result") return;
        headers["Last-Event-ID"] = fields.id;
        fields = {};
      }
    } catch (error) {
      if (signal.aborted) return;
      if (!error.mayPass) throw error;
      yield ["outage", error];
    }
    await pause(RETRY_MS);
  }
}
