import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { suite } from "node:test";
import type { Frame, Locator } from "playwright-core";
import { skip } from "../support/code-server";
import { eventually, ROOT } from "../support/machine";
import { session } from "../support/session";
import type { Workbench } from "../support/workbench";

suite("the graph panel in VS Code", { skip }, () => {
  const { code, step } = session({ workspace: "test/workspace" });
  const node = (panel: Frame, text: string) => panel.locator("g.node", { hasText: text });
  const view = (panel: Frame) => panel.locator("#layer").getAttribute("transform");
  const zoom = async (panel: Frame) => /scale\((.*)\)/.exec((await view(panel)) ?? "")?.[1];
  const isInSight = (element: Locator) =>
    element.evaluate((each) => {
      const { left, right, top, bottom } = each.getBoundingClientRect();
      return left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
    });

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

  step("a picture that followed the cursor in a small panel fits a large one", async (ui) => {
    const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
    const size = ui.page.viewportSize();
    assert.ok(size);
    await ui.page.setViewportSize({ ...size, height: 300 });
    await eventually(async () => assert.ok(!(await isInSight(node(panel, "%product =")))));
    await ui.goTo("%product =");
    await eventually(async () => assert.ok(await isInSight(node(panel, "%product ="))));
    await ui.page.setViewportSize(size);
    await eventually(async () => assert.ok(await isInSight(panel.locator("#layer"))));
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

  const text = (file: string) => readFileSync(join(code().folder, file), "utf8");

  async function clickGoesTo(ui: Workbench, panel: Frame, piece: string): Promise<void> {
    const { number } = await ui.lineOf(piece);
    await eventually(async () => {
      await node(panel, piece).getByText(piece).click();
      await ui.run("View: Focus First Editor Group");
      assert.equal(await ui.cursorLine(), number);
    });
  }

  step(
    "the panel follows a paste over the file, and a function's deletion and return",
    async (ui) => {
      const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
      await ui.goTo("%sum =");
      await ui.page.keyboard.press("Control+a");
      const [first = ""] = text("graph.ll").split("\n\n");
      await ui.page.keyboard.insertText(`; One\n; Two\n${first.replace("mul", "xor")}\n\n`);
      await node(panel, "= xor").waitFor();
      await panel.locator("#stale").waitFor({ state: "hidden" });
      await clickGoesTo(ui, panel, "%turned =");

      await ui.page.keyboard.press("Control+a");
      await ui.page.keyboard.press("Delete");
      await panel.locator("#stale", { hasText: "no function" }).waitFor();
      assert.equal(await panel.locator("g.node").count(), 0);
      await ui.page.keyboard.press("Control+z");
      await node(panel, "= xor").waitFor();
      await panel.locator("#stale").waitFor({ state: "hidden" });
    },
  );

  step("without its define line a function is not drawn as part of another", async (ui) => {
    // Not goTo, whose click would lead the panel to the first function on the way.
    const panel = await ui.showGraph("graph.ll", "@markup", "lanes");
    await ui.run("View: Focus First Editor Group");
    await ui.page.keyboard.press("Control+Shift+k");
    await panel.locator("#stale", { hasText: "@markup has errors" }).waitFor();
    assert.equal(await node(panel, "%sum =").count(), 0);
  });

  step("the panel says that its file is closed, and takes the next", async (ui) => {
    const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
    await ui.page.locator(".tab", { hasText: "graph.ll" }).click({ button: "middle" });
    await panel.locator("#stale", { hasText: "graph.ll is closed" }).waitFor();
    assert.equal(await panel.locator("g.node").count(), 0);
  });

  step("a store's slice is named by its text, and stays with it", async (ui) => {
    const panel = await ui.showGraph("before.ll", "%x =", "ddg");
    await node(panel, "store").first().dblclick();
    await panel.locator("#focus", { hasText: "store i32 %x, ptr %out" }).waitFor();
    await node(panel, "%y =").waitFor({ state: "detached" });
    await eventually(async () =>
      assert.match(await panel.locator("g.node.cursor").innerHTML(), /store/),
    );
    await ui.focusEditor();
    await ui.replace("%x = add i32 %b, ‸10", 2, "%b\n  %unused = add i32 1, 1");
    await node(panel, "%b, %b").waitFor();
    assert.equal(await panel.locator("#focus").innerText(), "store i32 %x, ptr %out");
    assert.equal(await node(panel, "store").count(), 1);
  });

  step("a clicked node and the cursor's look different", async (ui) => {
    const panel = await ui.showGraph("graph.ll", "%sum =", "lanes");
    await node(panel, "%product =").getByText("%product =").click();
    await ui.focusEditor();
    await ui.goTo("%sum =");
    const outline = (mark: string, piece: string) =>
      panel
        .locator(`g.node.${mark}`, { hasText: piece })
        .evaluate((each) => getComputedStyle(each).outlineStyle);
    assert.equal(await outline("cursor", "%sum ="), "dashed");
    assert.equal(await outline("picked", "%product ="), "solid");
  });

  step("compare opens readably on the fault, and follows the cursor to the twin", async (ui) => {
    copyFileSync(join(ROOT, "examples", "hadd.ll"), join(code().folder, "hadd.ll"));
    const panel = await ui.showGraph("hadd.ll", "%in.1 =", "compare");
    assert.ok(Number(await zoom(panel)) >= 0.9);
    assert.ok(await isInSight(panel.locator("g.node.fault").last()));
    await ui.goTo("%in.1 =");
    await ui.page.keyboard.press("Control+End");
    await ui.goTo("%sums =");
    await ui.page.locator(".tab", { hasText: "@tgt: compare" }).waitFor();
    await panel.locator("#kind").selectOption("lanes");
    await node(panel, "%odd =").waitFor();
  });

  step("compare follows the scalar file on disk", async (ui) => {
    writeFileSync(join(code().folder, "before.ll"), text("before.ll").replace("%a, 20", "%b, 20"));
    const panel = await ui.showGraph("after.ll", "%sum =", "compare");
    await panel.locator("#title", { hasText: "equivalent" }).waitFor();
    writeFileSync(join(code().folder, "before.ll"), text("before.ll").replace("%b, 20", "%a, 20"));
    await panel.locator("#title", { hasText: "mismatch" }).waitFor();
  });

  step("a box of the threads graph is outlined on each of its calls", async (ui) => {
    const panel = await ui.showGraph("threads.ll", "call void @barrier", "threads");
    await panel.locator("g.node.cursor", { hasText: "@barrier" }).first().waitFor();
  });

  step("the kind and the typed paths outlast another file and a reload", async (ui) => {
    const typed = "entry loop loop loop loop exit";
    let panel = await ui.showGraph("threads.ll", "br i1", "threads");
    await panel.locator("#paths").fill(typed);
    await node(panel, "iteration 4").waitFor();
    await ui.run("View: Focus First Editor Group");
    await ui.open("graph.ll");
    await node(panel, "%sum =").waitFor();
    await ui.open("threads.ll");
    await node(panel, "iteration 4").waitFor();
    await ui.reload();
    panel = await ui.webview("#canvas g.node");
    assert.equal(await panel.locator("#kind").inputValue(), "threads");
    assert.equal(await panel.locator("#paths").inputValue(), typed);
  });
});
