// A submission as a command for the shell.

import { API } from "../core/api.js";
import { currentKey } from "../core/key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** It names a variable in place of the key, so that it is safe to share. */
export function curlCommand(submission) {
  const key = currentKey() ? ' -H "Authorization: Bearer $NSJUDGE_API_KEY"' : "";
  const fields = Object.entries(submission)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `  "${name}": ${JSON.stringify(value)}`);
  return `curl ${quoted(`${API}submissions?wait=60`)}${key} -d ${quoted(`{\n${fields.join(",\n")}\n}`)}`;
}
