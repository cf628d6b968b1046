// Requests to the public API.

import { queryText } from "./addresses.js";
import { parse } from "./json.js";
import { currentKey, reportKeyWanted } from "./key.js";

export const API = new URL("../../v1/", import.meta.url);

export class ApiError extends Error {
  /** The status is 0 if there was no reply. */
  constructor(status, { code = "", message }) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** Whether the server may have done what was asked all the same. */
  get isUncertain() {
    return this.status === 0 || this.status >= 500;
  }

  get mayPass() {
    return this.isUncertain || this.status === 429;
  }
}

export const unreachable = () =>
  new ApiError(0, { code: "unreachable", message: "The server cannot be reached." });

function refusal(status, text, key) {
  if (status === 401) reportKeyWanted(key);
  try {
    return new ApiError(status, JSON.parse(text).error);
  } catch {
    // A proxy has answered, not nsjudge.
    return new ApiError(status, { message: `The server answered with status ${status}.` });
  }
}

/** A path is a list of parts, such as ["problems", name]. */
const url = (path, query) =>
  new URL([path].flat().map(encodeURIComponent).join("/") + queryText(query), API);

const authorization = (key) => (key ? { Authorization: `Bearer ${key}` } : {});

/** The Response, if it is a success or has the status `also`. */
export async function request(method, path, options = {}) {
  const { query, body, signal, headers, also, key = currentKey() } = options;
  const response = await fetch(url(path, query), {
    method,
    signal,
    headers: { ...authorization(key), ...headers },
    body: body && JSON.stringify(body),
  }).catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (response.ok || response.status === also) return response;
  throw refusal(response.status, await response.text(), key);
}

async function json(method, path, options) {
  const response = await request(method, path, options);
  return response.text().then(parse, (error) => {
    throw options?.signal?.aborted ? error : unreachable();
  });
}

export const get = (path, options) => json("GET", path, options);
export const post = (path, body, headers) => json("POST", path, { body, headers });
export const remove = (path) => request("DELETE", path);
export const health = (signal) => get("health", { signal, also: 503 });
export const isAdmin = async (signal) => (await get("caller", { signal })).role === "admin";

/** PUTs a file. fetch cannot report how much has been sent. */
export function upload(path, file, mediaType, onProgress) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("PUT", url(path));
    const headers = { ...authorization(currentKey()), "Content-Type": mediaType };
    for (const header of Object.entries(headers)) sending.setRequestHeader(...header);
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    sending.onerror = () => reject(unreachable());
    sending.onloadend = () => {
      const { status, responseText } = sending;
      if (status === 201) resolve(JSON.parse(responseText));
      else reject(refusal(status, responseText, currentKey()));
    };
    sending.send(file);
  });
}
