import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { suite } from "node:test";
import { skip } from "../support/code-server";
import { eventually, missing, program } from "../support/machine";
import { session } from "../support/session";
import { ATTEMPT, type Workbench } from "../support/workbench";

const findClang = () => program("clang-22");
const FLAGS = ["--target=x86_64-linux-gnu", "-O2"];

const lens = (ui: Workbench, title: RegExp) =>
  ui.page.locator(".codelens-decoration a", { hasText: title });

suite("with a compiler", { skip: skip || missing(findClang, () => program("opt-22")) }, () => {
  const { code, step } = session({ workspace: "test/builds" });

  step("validating asks for flags, and a verdict opens its IR side by side", async (ui) => {
    await ui.open("kernel.c");
    await ui.run("LaneLens: Validate Vectorization");
    await ui.answer(/No compile_commands\.json/, FLAGS.join(" "));
    await lens(ui, /loop-vectorize/).waitFor();
    await lens(ui, /✓.slp-vectorizer/).click();
    const groups = ui.page.locator(".editor-group-container");
    await groups.nth(0).locator('.monaco-editor[data-uri$="-before.ll"]').waitFor();
    await groups.nth(1).locator('.monaco-editor[data-uri$="-after.ll"]').waitFor();
    await lens(ui, /✓.equivalent/).waitFor();
  });

  step("a miscompile by the compile command is underlined until an edit", async (ui) => {
    const compiler = join(code().folder, "faulty-clang");
    const script = `${findClang()} "$@" 2>&1 | sed 's/= add <4 x i32>/= sub <4 x i32>/' >&2`;
    writeFileSync(compiler, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const entry = { directory: ".", file: "kernel.c", arguments: [compiler, ...FLAGS, "kernel.c"] };
    writeFileSync(join(code().folder, "compile_commands.json"), JSON.stringify([entry]));
    await ui.open("kernel.c");
    await ui.run("LaneLens: Validate Vectorization");
    await ui.expectSquiggles("error", "a[0] += b[0]");
    await lens(ui, /✗.slp-vectorizer/).waitFor();
    await ui.replace("a[1] ‸+=", 1, "-");
    await ui.expectSquiggles("error");
    await lens(ui, /slp-vectorizer/).waitFor({ state: "detached" });
  });

  step("a header that changes on disk clears the verdicts", async (ui) => {
    await ui.open("kernel.c");
    await ui.run("LaneLens: Validate Vectorization with Flags…");
    await ui.answer(/clang's flags/, FLAGS.join(" "));
    await lens(ui, /✓.slp-vectorizer/).waitFor();
    await eventually(async () => {
      writeFileSync(join(code().folder, "config.h"), `#define NOW ${Date.now()}\n`);
      await lens(ui, /slp-vectorizer/).waitFor({ state: "detached", ...ATTEMPT });
    });
  });

  const writeScalarModule = () => {
    const flags = [...FLAGS, "-gline-tables-only", "-fno-slp-vectorize", "-S", "-emit-llvm"];
    execFileSync(findClang(), [...flags, "kernel.c", "-o", "module.ll"], { cwd: code().folder });
  };

  step("a pass's result opens paired with the buffer", async (ui) => {
    writeScalarModule();
    await ui.open("module.ll");
    await ui.run("LaneLens: Run Pass…");
    await ui.answer(/pipeline/, "slp-vectorizer");
    await ui.page.locator('.monaco-editor[data-uri$="/module.slp-vectorizer.ll"]').waitFor();
    await lens(ui, /✓.equivalent/)
      .first()
      .waitFor();
  });

  step("an instruction leads to its source line", async (ui) => {
    writeScalarModule();
    await ui.open("module.ll");
    await ui.goTo("= add i32");
    await ui.run("LaneLens: Go to Source Line");
    await ui.page.locator('.monaco-editor[data-uri$="/kernel.c"]').waitFor();
    await eventually(async () => assert.equal(await ui.cursorLine(), 2));
  });
});
