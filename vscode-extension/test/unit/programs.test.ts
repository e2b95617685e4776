import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { after, test } from "node:test";
import { Environment } from "../../src/server/environment";
import { expandProgram, findPrograms } from "../../src/server/programs";
import { findPython } from "../../src/server/python";
import { temporaryFolder } from "../support/machine";

const home = temporaryFolder();
after(() => rmSync(home, { recursive: true }));

/** Returns the folder that holds the script. */
function script(name: string, body: string, mode = 0o755): string {
  const file = join(home, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode });
  return dirname(file);
}

test("a program's path may start from the home folder or the workspace", () => {
  const expand = (value: string) => expandProgram(value, "/home/me", "/project");
  assert.equal(expand("~/bin/llvm-as"), "/home/me/bin/llvm-as");
  assert.equal(expand("${workspaceFolder}/build/llvm-as"), "/project/build/llvm-as");
  assert.equal(expand("build/llvm-as"), "/project/build/llvm-as");
  assert.equal(expand(" llvm-as-22 "), "llvm-as-22");
});

test("the user's own setting does not lead into an untrusted workspace", () => {
  assert.equal(expandProgram("${workspaceFolder}/llvm-as", "/home/me", undefined), "");
  assert.equal(expandProgram("build/llvm-as", "/home/me", undefined), "");
});

test("the search of PATH skips relative entries and files that cannot run", () => {
  const real = script("real/tool", "");
  const folders = [relative(".", script("near/tool", "")), script("plain/tool", "", 0o644), real];
  assert.deepEqual(findPrograms("tool", folders.join(delimiter)), [join(real, "tool")]);
});

test("an old or broken Python is passed over for a good one", async () => {
  const old = script("old/python3", "echo python 3.9 venv");
  const broken = script("broken/python3", "exit 9");
  const good = script("good/python3.12", "echo python 3.12 venv");
  const searchPath = [old, broken, good].join(delimiter);
  assert.equal(await findPython("", searchPath), join(good, "python3.12"));
  await assert.rejects(findPython("", old), /3\.11 or newer, but .* is Python 3\.9\. Install/);
  await assert.rejects(findPython("python3", searchPath), /is Python 3\.9/);
});

test("a missing Python, or one without venv, gets its remedy", async () => {
  await assert.rejects(findPython("", ""), /none is on PATH.*lanelens\.server\.python/);
  await assert.rejects(findPython("", script("bare/python3", "echo python 3.11")), /python3-venv/);
});

/** A stand-in for Python whose environments run `body` for every command. */
function fakePython(name: string, body: string): string {
  const inner = script(`${name}/inner/python`, body);
  return join(
    script(`${name}/python`, `mkdir "$4/bin" && cp '${inner}/python' "$4/bin"`),
    "python",
  );
}

function environment(storage: string, wheelText: string): Environment {
  return new Environment(join(home, storage), script(`${storage}-wheel/lanelens.whl`, wheelText));
}

test("a failed or cancelled install leaves nothing behind", async () => {
  const subject = environment("failing", "one");
  const offline = fakePython("offline", "echo No matching distribution >&2; exit 1");
  await assert.rejects(subject.install(offline, {}), /No matching distribution/);

  const abort = new AbortController();
  const slow = fakePython("slow", "echo Collecting; exec sleep 600");
  const options = { signal: abort.signal, onLine: () => abort.abort() };
  await assert.rejects(subject.install(slow, options), { name: "AbortError" });
  assert.equal(subject.state, "absent");
  assert.deepEqual(readdirSync(join(home, "failing")), []);
});

test("another wheel outdates the environment, which is removed a day later", async () => {
  const python = fakePython("working", "");
  const first = environment("storage", "one");
  await Promise.all([first.install(python, {}), first.install(python, {})]); // Two windows.
  assert.equal(first.state, "ready");

  const second = environment("storage", "two");
  assert.equal(second.state, "outdated");
  await second.install(python, {});
  await second.removeOthers();
  assert.ok(existsSync(first.launch.command));
  await second.removeOthers(Date.now() + 25 * 60 * 60 * 1000);
  assert.ok(!existsSync(first.launch.command));
  assert.ok(existsSync(second.launch.command));
});
