// A workspace's lasting JavaScript. It speaks as nsjudge_interpreter.py does, but has no input.
"use strict";
const inspector = require("inspector");
const { createRequire } = require("module");
const net = require("net");
const readline = require("readline");
const util = require("util");
const vm = require("vm");

const MOST_ERROR_CHARACTERS = 16384;
const IMPORT = /^([ \t]*)import\s+(?:([\w$]+|(?:[\w$]+\s*,\s*)?(?:\{[^}]*\}|\*\s*as\s+[\w$]+))\s*from\s*)?(["'][^"'\n]+["'])/gm;
const control = new net.Socket({ fd: 3 });
// The inspector's console mode has top-level await, and lets a name be declared again.
const session = new inspector.Session();
const post = util.promisify(session.post.bind(session));
let calls = 0;
let interrupt = () => {};
let received;

const say = (line) => control.write(`${line}\n`);
const wellFormed = (text, bytes) => Buffer.from(String(text)).subarray(0, bytes).toString();

function withoutImports(code) {
  return code.replace(IMPORT, (whole, indent, names = "", source) => {
    const loaded = `await nsjudge.load(${source})`;
    const [, usual, others] = /^([\w$]+)?\s*,?\s*(.*)$/s.exec(names);
    const pattern = others.replace(/^\*\s*as\s+/, "").replace(/\s+as\s+/g, ": ");
    const parts = [usual && `${usual} = (${loaded}).default`, pattern && `${pattern} = ${loaded}`].filter(Boolean);
    return indent + (parts.length ? `var ${parts.join(", ")}` : `void (${loaded})`);
  });
}

async function load(name) {
  try {
    const loaded = globalThis.require(name);
    return loaded?.[Symbol.toStringTag] === "Module" ? loaded : { ...loaded, default: loaded };
  } catch (error) {
    if (!/^ERR_REQUIRE_(ESM|ASYNC)/.test(error.code)) throw error;
    return import(globalThis.require.resolve(name));
  }
}

// The inspector gives a reference. In an array, a promise is not waited for.
async function dereferenced(remote) {
  const { objectId, value, unserializableValue } = remote;
  const { result } = await post("Runtime.evaluate", { expression: "nsjudge" });
  await post("Runtime.callFunctionOn", {
    objectId: result.objectId,
    functionDeclaration: "function (value) { this.receive(value); }",
    arguments: [{ objectId, value, unserializableValue }],
  });
  return [received];
}

async function evaluate(code, name) {
  const expression = `${withoutImports(code)}\n//# sourceURL=${name}`;
  const options = { expression, replMode: true, awaitPromise: true, objectGroup: "call" };
  // Only code that vm has started can be interrupted in a loop.
  globalThis.nsjudge.start = () => post("Runtime.evaluate", options);
  const { result, exceptionDetails } = await vm.runInThisContext("nsjudge.start()", { breakOnSigint: true });
  const [value] = await dereferenced(exceptionDetails?.exception ?? result);
  await post("Runtime.releaseObjectGroup", { objectGroup: "call" });
  if (exceptionDetails) throw value;
  return value;
}

function describe(error, name) {
  const stack = String(error?.stack ?? util.inspect(error)).replace(/\n {4}at .*(node:|nsjudge|evalmachine).*/g, "");
  const line = new RegExp(`${name}:(\\d+)`).exec(stack);
  return {
    name: wellFormed(error?.name ?? "Error", 200),
    message: wellFormed(error?.message ?? util.inspect(error), MOST_ERROR_CHARACTERS),
    traceback: `${wellFormed(stack, MOST_ERROR_CHARACTERS)}\n`,
    line: line && Number(line[1]),
  };
}

function shown(value, keepBytes) {
  if (value === undefined) return {};
  const text = util.inspect(value);
  const report = { value: wellFormed(text, keepBytes), truncated: Buffer.byteLength(text) > keepBytes };
  try {
    const json = (Array.isArray(value) || value?.constructor === Object) && JSON.stringify(value);
    if (json && json.length <= keepBytes) report.displays = [{ data: { "application/json": json }, is_value: true }];
  } catch {
    // It has a cycle or a BigInt, and so only its text.
  }
  return report;
}

async function call(request) {
  const name = `call-${++calls}`;
  Object.assign(process.env, request.lasting_env);
  if (request.lasting_cwd) process.chdir(request.lasting_cwd);
  const before = Object.keys(request.env).map((key) => [key, process.env[key]]);
  const folder = request.cwd && process.cwd();
  try {
    Object.assign(process.env, request.env);
    if (folder) process.chdir(request.cwd);
    const interrupted = new Promise((resolve, reject) => (interrupt = () => reject(new Error("interrupted"))));
    say("begun");
    return { exit_code: 0, ...shown(await Promise.race([evaluate(request.code, name), interrupted]), request.keep_bytes) };
  } catch (error) {
    const described = describe(error, name);
    return { exit_code: 1, error: described, compiled: described.name !== "SyntaxError" || described.line !== null };
  } finally {
    interrupt = () => {};
    for (const [key, value] of before) value === undefined ? delete process.env[key] : (process.env[key] = value);
    if (folder) process.chdir(folder);
  }
}

session.connect();
process.chdir(process.argv[2]);
globalThis.require = createRequire(`${process.cwd()}/`);
Object.defineProperty(globalThis, "nsjudge", { value: { load, receive: (value) => (received = value) } });
process.on("SIGINT", () => interrupt());
// An error in a timer or a promise that nobody awaits must not cost the variables.
process.on("uncaughtException", (error) => console.error(error));
readline.createInterface({ input: control }).on("line", async (line) => {
  const request = JSON.parse(line);
  say("code" in request ? JSON.stringify(await call(request)) : "idle");
});
control.on("close", () => process.exit(0));
say("idle");
