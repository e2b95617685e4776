import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { suite } from "node:test";
import type { Frame } from "playwright-core";
import { skip } from "../support/code-server";
import { eventually } from "../support/machine";
import { session } from "../support/session";
import { ATTEMPT } from "../support/workbench";

const wrapping = (report: Frame, selector: string) =>
  report
    .locator(selector)
    .first()
    .evaluate((each) => getComputedStyle(each).whiteSpace);

suite("in VS Code", { skip }, () => {
  const { code, step } = session({ workspace: "test/workspace", extensions: "test/extensions" });

  step("another extension's language starts the server, which names its LLVM", async (ui) => {
    await ui.open("typo.ir");
    await ui.page.locator(".statusbar").getByText("Other IR").waitFor();
    await ui.expectStatus(/LLVM 22\./);
    await ui.expectSquiggles("error", "%valeu");
  });

  step("a wrong lane is underlined, and typing the right one clears it", async (ui) => {
    await ui.open("lanes.ll");
    await ui.expectSquiggles("error", "%swapped = shufflevector");
    await ui.replace("<i32 1, i32 ‸1>", 1, "0");
    await ui.lineOf("<i32 1, i32 0>");
    await ui.expectSquiggles("error");
  });

  step("the hover says where each lane comes from", async (ui) => {
    await ui.open("graph.ll");
    await ui.hover("%tur‸ned =", /sum\[1\].*sum\[0\]/s);
  });

  step("a command writes the scalar twin", async (ui) => {
    await ui.open("graph.ll");
    await ui.run("LaneLens: Write Scalar Twin");
    await ui.lineOf("= mul i32");
  });

  step("a token used in a loop is underlined, and a quick fix inserts the heart", async (ui) => {
    await ui.open("convergence.ll");
    await ui.expectSquiggles("error", "call void @barrier()");
    await eventually(async () => {
      await ui.goTo("(token %‸all)");
      await ui.page.keyboard.press("Control+.");
      const fix = ui.page.locator(".action-widget .monaco-list-row.focused", { hasText: /heart/ });
      await fix.waitFor(ATTEMPT);
    });
    await ui.page.keyboard.press("Enter");
    await ui.lineOf("= call token @llvm.experimental.convergence.loop()");
    await ui.expectSquiggles("error");
  });

  step("a tile with too many rows is underlined", async (ui) => {
    await ui.open("tiles.ll");
    await ui.expectSquiggles("error", "%tile = call");
  });

  step("the O0 tile plan opens beside the editor", async (ui) => {
    await ui.open("tiles.ll");
    await ui.replace("loadd64.internal(i16 ‸17", 2, "16");
    await ui.replace("stored64.internal(i16 ‸17", 2, "16");
    await ui.run("LaneLens: Show O0 Tile Plan");
    const report = await ui.webview("body:has-text('ldtilecfg')");
    assert.equal(await wrapping(report, "pre code"), "pre");
  });

  step("a PHI chain is underlined, and its lens measures registers", async (ui) => {
    await ui.open("phi.ll");
    await ui.expectSquiggles("hint", "%chosen = phi");
    await eventually(async () => {
      await ui.editor.locator(".codelens-decoration a", { hasText: /registers/i }).click();
      const report = await ui.webview("table:has-text('VGPR')", 3 * ATTEMPT.timeout);
      assert.equal(await wrapping(report, "td"), "nowrap");
    });
  });

  step("registers are measured for the GPU that the user names", async (ui) => {
    await ui.open("phi.ll");
    await ui.run("LaneLens: Measure Registers for GPU…");
    await ui.page.getByText("The GPU to compile for").first().waitFor();
    await ui.page.locator(".quick-input-box input").fill("gfx1100");
    await ui.page.keyboard.press("Enter");
    await ui.webview("body:has-text('gfx1100') table:has-text('VGPR')");
  });

  step("lanelens.toml counts until the user sets the same thing", async (ui) => {
    const file = join(code().folder, "lanelens.toml");
    await ui.open("phi.ll");
    await ui.expectSquiggles("hint", "%chosen = phi");
    writeFileSync(file, "[phi]\nthreshold = 512\n");
    await ui.run("File: Save"); // A file watcher may miss an event, and saving reads the file too.
    await ui.expectSquiggles("hint");
    await ui.saveSettings({ "lanelens.phi.threshold": 32 });
    await ui.expectSquiggles("hint", "%chosen = phi");
    rmSync(file);
  });

  step("the walkthrough opens an example, which is checked though untitled", async (ui) => {
    await ui.run("LaneLens: Get Started");
    await ui.page.getByText("Give a loop its heart").first().click();
    await ui.page.getByText("Open loop-heart.ll").click();
    await ui.expectSquiggles("error", "@wave_sum");
  });

  step("a killed server comes back, and remembers the scalar file", async (ui) => {
    await ui.open("after.ll");
    await ui.run("LaneLens: Compare with Scalar File…");
    await ui.answerFileDialog(join(code().folder, "before.ll"));
    await ui.webview("h3:has-text('Mismatch')");
    await ui.expectSquiggles("error", "%swapped = shufflevector");

    const servers = () => [
      ...code()
        .log()
        .matchAll(/The server is process (\d+)/g),
    ];
    const before = servers();
    process.kill(Number(before.at(-1)?.[1]), "SIGKILL");
    await eventually(() => assert.equal(servers().length, before.length + 1));
    await ui.replace("<i32 1, i32 ‸1>", 1, "0");
    await ui.expectSquiggles("error");
    await ui.replace("<i32 ‸1, i32 0>", 1, "0");
    await ui.expectSquiggles("error", "%swapped = shufflevector");
    await ui.run("LaneLens: Stop Comparing with Scalar File");
    await ui.expectSquiggles("error");
  });

  step("a server that cannot start is reported, until the setting is corrected", async (ui) => {
    await ui.open("typo.ll");
    await ui.saveSettings({ "lanelens.server.path": "false" });
    await ui.expectStatus(/stopped/);
    await ui.notification(/false, did not start/);
    await ui.run("Notifications: Clear All Notifications");
    await ui.saveSettings({});
    await ui.expectSquiggles("error", "%valeu");
  });

  step("a chosen pairing outlasts its tab and a reload, until its lens ends it", async (ui) => {
    const scalar = join(code().folder, "reference.ll");
    writeFileSync(scalar, readFileSync(join(code().folder, "before.ll")));
    await ui.open("after.ll");
    await ui.run("LaneLens: Compare with Scalar File…");
    await ui.answerFileDialog(scalar);
    await ui.webview("li:has-text('witness')");
    const lens = ui.editor.locator(".codelens-decoration a", { hasText: /with\sreference.ll/ });
    for (const leave of [() => ui.reset(), () => ui.reload()]) {
      await leave();
      await ui.open("after.ll");
      await lens.waitFor();
      await ui.expectSquiggles("error", "%swapped = shufflevector");
    }
    writeFileSync(scalar, readFileSync(scalar, "utf8").replace("%a, 20", "%b, 20"));
    await ui.editor.locator(".codelens-decoration a", { hasText: /✓\sequivalent/ }).waitFor();
    await lens.click();
    await ui.editor.locator(".codelens-decoration a").first().waitFor({ state: "detached" });
  });
});
