// Uses E2B's JavaScript SDKs. Only test_e2b_clients.py runs it, where nothing else can be reached.
import assert from "node:assert/strict";
import { Sandbox as Interpreter } from "@e2b/code-interpreter";
import { Sandbox } from "e2b";

const metadata = { "a b": "c&d" };
const sandbox = await Sandbox.create({ metadata, envs: { A: "1" } });
const { commands, files, pty } = sandbox;
assert.equal((await Sandbox.list({ query: { metadata } }).nextItems())[0].sandboxId, sandbox.sandboxId);

assert.equal((await commands.run("echo $A é $PWD")).stdout, "1 é /home/user\n");
await assert.rejects(commands.run("exit 3"), { exitCode: 3 });
await assert.rejects(commands.run("sleep 60", { timeoutMs: 300 }), { name: "TimeoutError" });
const cat = await commands.run("cat", { background: true, stdin: true });
await commands.sendStdin(cat.pid, "in");
await commands.closeStdin(cat.pid);
assert.equal((await cat.wait()).stdout, "in");

const screen = [];
const terminal = await pty.create({ cols: 99, rows: 30, onData: (data) => screen.push(data) });
await pty.sendInput(terminal.pid, Buffer.from("stty size; exit\n"));
await terminal.wait();
assert.match(Buffer.concat(screen).toString(), /30 99/);

let notice;
const noticed = new Promise((resolve) => (notice = resolve));
const watch = await files.watchDir(".", notice);
await files.write([{ path: "a/é", data: "one" }, { path: "/tmp/b", data: "" }]);
assert.equal((await noticed).name, "a");
await watch.stop();
assert.deepEqual((await files.list("a")).map((each) => [each.path, each.size]), [["/home/user/a/é", 3]]);
await assert.rejects(files.read("missing"), { name: "FileNotFoundError" });
await assert.rejects(sandbox.pause(), /does not support pausing/);

const [fork] = await sandbox.fork();
assert.equal(await fork.files.read("a/é"), "one");
assert.ok((await fork.kill()) && (await sandbox.kill()) && !(await sandbox.isRunning()));

const notebook = await Interpreter.create();
assert.equal((await notebook.runCode("x = 'é' * 100000; print(x)")).logs.stdout.join("").length, 100001);
assert.equal((await notebook.runCode("len(x)")).text, "100000");
const context = await notebook.createCodeContext({ language: "javascript" });
await notebook.runCode("const y = await Promise.resolve(2)", { context });
assert.equal((await notebook.runCode("y * 21", { context })).text, "42");
assert.equal((await notebook.runCode("x", { context })).error.name, "ReferenceError");
await assert.rejects(notebook.createCodeContext({ language: "r" }), /a context for 'r'/);
await notebook.kill();
