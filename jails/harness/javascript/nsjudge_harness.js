// Runs a `call` or a `code` test beside a JavaScript solution. The request is on descriptor 4.
"use strict";
const assert = require("assert");
const fs = require("fs");
const Module = require("module");
const path = require("path");
const vm = require("vm");

const REPORT_FD = 3;
const REQUEST_FD = 4;
const MAX_DEPTH = 45;
const TAGS = ["$tuple", "$set", "$dict", "$float", "$int", "$bytes", "$complex", "$object"];
const FLOATS = { inf: Infinity, "-inf": -Infinity, nan: NaN };
const { writeSync } = fs;
const { stringify } = JSON;

function untag(value) {
  if (Array.isArray(value)) return value.map(untag);
  if (value === null || typeof value !== "object") return value;
  const entries = Object.entries(value);
  if (entries.length !== 1 || !TAGS.includes(entries[0][0])) {
    return Object.fromEntries(entries.map(([key, item]) => [key, untag(item)]));
  }
  const [name, inner] = entries[0];
  if (name === "$set") return new Set(untag(inner));
  if (name === "$dict") return new Map(untag(inner));
  if (name === "$float") return FLOATS[inner];
  if (name === "$bytes") return Buffer.from(inner, "hex");
  if (name === "$int") return inner.startsWith("-") ? -BigInt(inner.slice(1)) : BigInt(inner);
  return untag(inner);
}

// JSON text, written by hand so that a BigInt stays a number and no toJSON method has a say.
function tag(value, depth) {
  const list = (items, step = 1) => `[${Array.from(items, (item) => tag(item, depth + step))}]`;
  if (value === null || value === undefined) return "null";
  if (depth > MAX_DEPTH) return '{"$object":"too deeply nested"}';
  if (typeof value === "boolean") return String(value);
  if (typeof value === "string") return stringify(Buffer.from(value).toString());
  if (typeof value === "bigint") {
    const digits = String(value);
    const sign = value < 0n ? "-" : "";
    return digits.length < 4000 ? digits : `{"$int":"${sign}0x${(sign ? -value : value).toString(16)}"}`;
  }
  if (typeof value === "number") {
    if (Number.isFinite(value)) return String(value);
    return `{"$float":"${Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf"}"}`;
  }
  if (Buffer.isBuffer(value)) return `{"$bytes":"${value.toString("hex")}"}`;
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return list(value);
  if (value instanceof Set) return `{"$set":${list(value)}}`;
  if (value instanceof Map) return `{"$dict":${list(value)}}`;
  if (typeof value !== "object") return `{"$object":"${typeof value}"}`;
  const entries = Object.entries(value);
  if (entries.some(([key]) => TAGS.includes(key))) return `{"$dict":${list(entries)}}`;
  return `{${entries.map(([key, item]) => `${tag(key, 0)}:${tag(item, depth + 1)}`)}}`;
}

function report(text) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; ) at += writeSync(REPORT_FD, bytes, at);
}

// As a required module, so that a block under `require.main === module` does not run.
function load(file, after, extra = {}) {
  const solution = new Module(file);
  const source = fs.readFileSync(file, "utf8").replace(/^#!.*/, "");
  const scope = {
    exports: solution.exports,
    require: Module.createRequire(file),
    module: solution,
    __filename: file,
    __dirname: path.dirname(file),
    ...extra,
  };
  const body = vm.compileFunction(`${source}\n${after}`, Object.keys(scope), { filename: file });
  return [body.apply(solution.exports, Object.values(scope)), solution.exports];
}

async function call(file, name, values) {
  const lookUp = (word) => `(() => { try { return eval("${word}"); } catch {} })()`;
  const [found, exported] = load(file, `;return [${lookUp(name)}, ${lookUp("Solution")}];`);
  const [own, Solution = exported?.Solution] = found ?? [];
  let target = own === globalThis[name] ? exported?.[name] : own;
  if (typeof target !== "function" && typeof Solution === "function") {
    const instance = new Solution();
    target = instance[name]?.bind(instance);
  }
  target ??= own;
  if (typeof target !== "function") {
    throw new ReferenceError(`the solution has no function ${name}, and no class Solution with that method`);
  }
  report(`{"returned":${tag(await target(...values), 0)}}`);
}

function runCode(file, code, token) {
  // By itself console.assert only prints. Neither it nor `assert` can be replaced from now on.
  const strictAssert = (holds, ...words) => assert.ok(holds, words.join(" ") || "console.assert");
  Object.defineProperty(console, "assert", { value: strictAssert, writable: false, configurable: false });
  Object.freeze(assert);
  Object.freeze(assert.strict);
  globalThis.assert = assert;
  let failed = false;
  process.on("uncaughtExceptionMonitor", () => (failed = true));
  // A top-level `return` would skip the code, so the code's end must be seen to be reached.
  const end = `_${require("crypto").randomBytes(8).toString("hex")}`;
  const finish = () => process.once("beforeExit", () => failed || report(token));
  load(file, `${code}\n;${end}();`, { [end]: finish });
}

function main() {
  const request = JSON.parse(fs.readFileSync(REQUEST_FD, "utf8"));
  fs.closeSync(REQUEST_FD);
  process.argv.splice(1, 1);
  if ("call" in request) call(process.argv[1], request.call, untag(request.args));
  else runCode(process.argv[1], request.code, request.token);
}

main();
