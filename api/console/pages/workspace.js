// One workspace: its facts, its processes and its files. `?process` and `?path` open one of each.

import { to } from "../core/addresses.js";
import { get, post, remove, request } from "../core/api.js";
import { fill, h, refill } from "../core/dom.js";
import { bytes, count, megabytes, number } from "../core/format.js";
import { poll } from "../core/polling.js";
import { output, preview } from "../parts/code.js";
import { confirmed } from "../parts/dialogs.js";
import { empty, errorNotice } from "../parts/states.js";
import { badge } from "../parts/verdicts.js";
import { action, card, facts, heading, table, time } from "../parts/widgets.js";

const REFRESH_MS = 2000;
const MAX_FILES = 1000;
const MAX_OUTPUT_CHARACTERS = 20_000;

const about = ({ limits, ...workspace }) =>
  facts({
    Owner: workspace.owner,
    Language: `${workspace.language} ${workspace.language_version}`,
    Libraries: workspace.environment,
    Image: workspace.image?.split("@")[0],
    Isolation: workspace.isolation,
    Memory: megabytes(limits.memory_mb),
    Disk: megabytes(limits.disk_mb),
    Cores: number(limits.cores),
    "May reach": workspace.egress.join(", ") || "no host",
    Created: time(workspace.created_at),
    Ends: time(workspace.expires_at),
  });

function state({ status, exit_code, signal }) {
  if (status === "running") return badge(status);
  return h(exit_code === 0 ? "span.badge.good" : "span.badge.bad", signal ?? `Exit ${exit_code}`);
}

function processTable(processes, link) {
  if (!processes.length)
    return empty("No processes", "Those started to run between calls show here.");
  const columns = [
    ["Command", (each) => link({ process: each.id }, each.name ?? each.command.join(" ")), "name"],
    ["State", state],
    ["Output", ({ output_bytes }) => bytes(output_bytes), "number wide"],
    ["Started", ({ started_at }) => time(started_at), "number wide quiet"],
  ];
  return table(columns, processes);
}

function processOutput({ command, cwd, pid, message, stdout, stderr, truncated }) {
  const end = (label, text) => {
    const isCut = truncated || text.length > MAX_OUTPUT_CHARACTERS;
    return output(isCut ? `${label}, its end` : label, text.slice(-MAX_OUTPUT_CHARACTERS));
  };
  return [
    facts({ Command: command.join(" "), Folder: cwd, Process: `${pid}`, Ended: message }),
    end("Output", stdout),
    stderr && end("Standard error", stderr),
  ];
}

function fileTable(files, link) {
  if (!files.length) return empty("No files", "This folder is empty.");
  const name = ({ path, type, link_target }) => [
    link({ path }, path.split("/").at(-1) + (type === "folder" ? "/" : "")),
    link_target && h("span.quiet", ` → ${link_target}`),
  ];
  const columns = [
    ["Name", name, "name"],
    ["Size", ({ type, size_bytes }) => type === "file" && bytes(size_bytes), "number"],
    ["Mode", ({ mode }) => mode, "number wide quiet"],
    ["Changed", ({ modified_at }) => time(modified_at), "number wide quiet"],
  ];
  const more = files.length - MAX_FILES;
  return [
    table(columns, files.slice(0, MAX_FILES)),
    more > 0 && h("p.quiet.padded", `And ${count(more, "other file")}.`),
  ];
}

/** A link for each folder on the way to a path. */
function trail(folder, path, link) {
  const names = path.split("/");
  const step = (name, index) =>
    name && [" / ", link({ path: names.slice(0, index + 1).join("/") }, name)];
  const isAbsolute = path.startsWith("/");
  return [link({ path: "" }, folder), isAbsolute && " ·", names.map(step)];
}

export async function workspacePage({ name: id, query, signal }) {
  const address = ["workspaces", id];
  const workspace = await get(address, { signal });
  const opened = { process: query.get("process"), path: query.get("path") ?? "" };
  const link = (changes, text) =>
    h("a", { href: to("workspaces", id, { ...opened, ...changes }) }, text);
  const [problems, trouble, list, files] = [h("div"), h("div"), h("div"), h("div")];
  const [summary, shown] = [h("div.padded", about(workspace)), h("div.padded.stack")];
  const complain = (error) => refill(trouble, errorNotice(error));
  // A file is read once, since the server starts to send all of it.
  let isFile = false;

  const stop = action("Stop", problems, async () => {
    await post([...address, "processes", opened.process, "signal"], { signal: "SIGKILL" });
    await refresh();
  });
  stop.hidden = true;

  async function readProcesses() {
    const { processes } = await get([...address, "processes"], { signal });
    refill(list, processTable(processes, link));
    if (!opened.process) return;
    const process = await get([...address, "processes", opened.process], { signal });
    stop.hidden = process.status !== "running";
    refill(shown, processOutput(process));
  }

  async function readFiles() {
    if (isFile) return;
    const options = { signal, query: { path: opened.path } };
    const reply = await request("GET", [...address, "files"], options);
    isFile = !reply.headers.get("Content-Type").startsWith("application/json");
    if (isFile) fill(files, h("div.padded.output", await preview(reply)));
    else refill(files, fileTable((await reply.json()).files, link));
  }

  async function refresh() {
    const [latest] = await Promise.all([get(address, { signal }), readProcesses(), readFiles()]);
    refill(summary, about(latest));
    fill(trouble);
  }

  async function destroy() {
    const loss = "Its files and its processes go for good.";
    if (!(await confirmed("Destroy this workspace?", loss, "Destroy"))) return;
    await remove(address);
    location.hash = to("workspaces");
  }

  await refresh().catch(complain);
  poll(REFRESH_MS, signal, refresh, complain);
  return [
    heading(["Workspace ", h("span.id.quiet", id)], action("Destroy", problems, destroy)),
    problems,
    trouble,
    card(null, summary),
    h(
      "div.halves",
      h(
        "div.stack",
        card("Processes", list),
        opened.process && card(null, h("div.bar", h("h2", "Process"), stop), shown),
      ),
      card(["Files in ", trail(workspace.folder, opened.path, link)], files),
    ),
  ];
}
