import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { suite } from "node:test";
import type { Frame } from "playwright-core";
import { skip } from "../support/code-server";
import { eventually } from "../support/machine";
import { session } from "../support/session";
import { ATTEMPT } from "../support/workbench";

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
    await ui.webview("body:has-text('ldtilecfg')");
  });

  step("a PHI chain is underlined, and its lens measures registers", async (ui) => {
    await ui.open("phi.ll");
    await ui.expectSquiggles("hint", "%chosen = phi");
    await eventually(async () => {
      await ui.editor.locator(".codelens-decoration a", { hasText: /registers/i }).click();
      await ui.webview("table:has-text('VGPR')", 3 * ATTEMPT.timeout);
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
    await ui.webview("td:has-text('Mismatch')");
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

  const node = (panel: Frame, text: string) => panel.locator("g.node", { hasText: text });
  const view = (panel: Frame) => panel.locator("#layer").getAttribute("transform");
  const zoom = async (panel: Frame) => /scale\((.*)\)/.exec((await view(panel)) ?? "")?.[1];

  step("the panel draws, and it and the cursor follow each other", async (ui) => {
    const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
    await panel.locator("g.node.cursor", { hasText: "%sum =" }).waitFor();
    assert.notEqual(await panel.locator("#legend span").count(), 0);

    await node(panel, "%product =").getByText("%product =").click();
    const { number } = await ui.lineOf("%product =");
    await panel.locator("g.node.cursor", { hasText: "%product =" }).waitFor();
    await ui.run("View: Focus First Editor Group");
    await eventually(async () => assert.equal(await ui.cursorLine(), number));

    await ui.goTo('ret <2 x i32> %"<img');
    await node(panel, '%"<img src=x>" = add').waitFor();
    assert.equal(await panel.locator("img, image").count(), 0);
    await ui.hover('%"<img ‸src=x>" =', /<img src=x>/);
    assert.equal(await ui.hoverCard.locator("img").count(), 0);
  });

  step("the panel follows edits, keeps its zoom, and outlasts broken text", async (ui) => {
    const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
    const fitted = await zoom(panel);
    await panel.locator("#zoom-out").click();
    const zoomed = await zoom(panel);
    assert.notEqual(zoomed, fitted);

    await ui.replace("= ‸mul", 3, "xor");
    await node(panel, "= xor").waitFor();
    assert.equal(await zoom(panel), zoomed);

    await ui.replace("= ‸xor", 3, "su");
    await panel.locator("#stale", { hasText: "last good picture" }).waitFor();
    assert.ok(await node(panel, "= xor").isVisible());
    await ui.page.keyboard.insertText("b");
    await node(panel, "= sub").waitFor();
    await panel.locator("#stale").waitFor({ state: "hidden" });
  });

  step("a click lights a lane's path, and a double click shows its slice", async (ui) => {
    const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
    const lanes = (name: string) => node(panel, `${name} =`).locator("g.lane");
    const lit = async (name: string) => {
      const cells = await lanes(name).evaluateAll((all) => all.map((each) => each.matches(".lit")));
      return cells.slice(0, 2); // A node may show each lane in two rows.
    };
    await lanes("%turned").first().click();
    assert.deepEqual(await lit("%sum"), [false, true]);
    assert.deepEqual(await lit("%product"), [true, false]);
    assert.notEqual(await panel.locator("g.edge.lit").count(), 0);

    const edges = await panel.locator("g.edge").count();
    await lanes("%turned").first().dblclick();
    await panel.locator("#focus", { hasText: "%turned[0]" }).waitFor();
    await eventually(async () => assert.ok((await panel.locator("g.edge").count()) < edges));
    await panel.locator("#unfocus").click();
    await eventually(async () => assert.equal(await panel.locator("g.edge").count(), edges));
  });

  step("the panel works by keyboard and by dragging, and exports", async (ui) => {
    const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
    const canvas = panel.locator("#canvas");
    const changesView = async (act: () => Promise<void>) => {
      const before = await view(panel);
      await act();
      await eventually(async () => assert.notEqual(await view(panel), before));
    };
    for (const move of [
      () => canvas.press("ArrowLeft"),
      () => canvas.press("+"),
      () => canvas.dragTo(canvas, { targetPosition: { x: 20, y: 20 } }),
    ]) {
      await changesView(move);
      await changesView(() => panel.locator("#fit").click());
    }
    await canvas.press("/");
    await ui.page.keyboard.type("%product =");
    await ui.page.keyboard.press("Enter");
    await panel.locator("g.node.picked.match", { hasText: "%product =" }).waitFor();

    for (const [format, content] of [
      ["svg", /<svg .*%turned/s],
      ["dot", /^digraph .*%turned/s],
    ] as const) {
      const file = join(code().folder, `exported.${format}`);
      await panel.locator(`#export-${format}`).click();
      await ui.answerFileDialog(file);
      await eventually(() => assert.match(readFileSync(file, "utf8"), content));
    }
  });

  step("the threads' paths can be edited", async (ui) => {
    const panel = await ui.showGraph("threads.ll", "br i1", "threads");
    const nodes = () => panel.locator("g.node").count();
    const before = await nodes();
    assert.match(await panel.locator("#paths").inputValue(), /^entry loop exit\nentry loop loop/);
    await panel.locator("#paths").fill("entry nowhere");
    await panel.locator("#stale", { hasText: "nowhere" }).waitFor();
    await panel.locator("#paths").fill(`entry ${"loop ".repeat(9)}exit\nentry loop exit`);
    await eventually(async () => assert.ok((await nodes()) > before));
  });

  step("the panel comes back with its kind when the window reloads", async (ui) => {
    await ui.showGraph("threads.ll", "br i1", "threads");
    const reloaded = ui.page.waitForEvent("load");
    await ui.run("Developer: Reload Window");
    await reloaded;
    const panel = await ui.webview("#canvas g.node");
    assert.equal(await panel.locator("#kind").inputValue(), "threads");
  });
});
