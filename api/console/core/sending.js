// Sends a submission so that it is stored once, even if a reply is lost.

import { post } from "./api.js";
import { pause } from "./polling.js";

const TRIES = 3;
const RETRY_MS = 700;
// The Idempotency-Key of each body that the server may or may not have stored.
const unconfirmed = new Map();

// crypto.randomUUID is missing on a page without TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const isUnconfirmed = (submission) => unconfirmed.has(JSON.stringify(submission));

export async function submit(submission) {
  const text = JSON.stringify(submission);
  const key = unconfirmed.get(text) ?? newKey();
  for (let tries = 1; ; tries++) {
    try {
      const result = await post("submissions", submission, { "Idempotency-Key": key });
      unconfirmed.delete(text);
      return result;
    } catch (error) {
      if (!error.isUncertain) throw error;
      unconfirmed.set(text, key);
      if (tries === TRIES) throw error;
    }
    await pause(RETRY_MS);
  }
}
