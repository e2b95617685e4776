/** Takes the pictures in docs/images from a real VS Code. Arguments choose scenes by name. */

import { join } from "node:path";
import { CodeServer } from "../test/support/code-server";
import { ROOT } from "../test/support/machine";
import type { Workbench } from "../test/support/workbench";

const THEMES = { dark: "Dark Modern", light: "Light Modern" };

const SETTINGS = {
  "breadcrumbs.enabled": false,
  "editor.cursorBlinking": "solid",
  "editor.fontFamily": "DejaVu Sans Mono",
  "editor.fontSize": 13,
  "editor.occurrencesHighlight": "off",
  "editor.selectionHighlight": false,
  "editor.renderWhitespace": "none",
  "editor.scrollBeyondLastLine": false,
  "editor.showFoldingControls": "never",
  "window.commandCenter": false,
  "workbench.activityBar.location": "hidden",
  "workbench.layoutControl.enabled": false,
};

interface Scene {
  width: number;
  height: number;
  arrange: (ui: Workbench) => Promise<void>;
}

/** The vector function comes last, under a lens with its verdict. */
async function openAtEnd(ui: Workbench, file: string): Promise<void> {
  await ui.open(file);
  await ui.page.keyboard.press("Control+End");
  await ui.editor.locator(".codelens-decoration", { hasText: "@src" }).waitFor();
}

/** On the empty part of the tab bar, where nothing lights up. */
function restMouse(ui: Workbench): Promise<void> {
  return ui.page.mouse.move(400, 16);
}

const SCENES: Record<string, Scene> = {
  diagnostic: {
    width: 900,
    height: 500,
    async arrange(ui) {
      await openAtEnd(ui, "hadd.ll");
      await ui.expectSquiggles("error", "%odd =");
      await ui.goTo("%odd = ‸shufflevector");
      await ui.page.keyboard.press("F8");
      await ui.page.locator(".marker-widget").waitFor();
    },
  },
  panel: {
    width: 1700,
    height: 780,
    async arrange(ui) {
      await openAtEnd(ui, "hadd.ll");
      const panel = await ui.showGraph("hadd.ll", "%sums =", "lanes");
      await panel.locator("g.node", { hasText: "%sums =" }).locator("g.lane").nth(2).click();
      await ui.expectSquiggles("error", "%odd =");
      await restMouse(ui);
    },
  },
  threads: {
    width: 1700,
    height: 700,
    async arrange(ui) {
      await ui.showGraph("loop-heart-fixed.ll", "%round =", "threads");
      await restMouse(ui);
    },
  },
  validate: {
    width: 900,
    height: 560,
    async arrange(ui) {
      await ui.open("pixels.c");
      await ui.run("LaneLens: Validate Vectorization");
      await ui.answer(/clang's flags/, "--target=x86_64-linux-gnu -O2");
      await ui.editor.locator(".codelens-decoration a").first().waitFor();
      await ui.run("Notifications: Clear All Notifications");
    },
  },
  // Last, since it changes settings.
  hover: {
    width: 900,
    height: 540,
    async arrange(ui) {
      await ui.saveSettings({ "editor.hover.above": false, "editor.scrollBeyondLastLine": true });
      await openAtEnd(ui, "hadd-fixed.ll");
      await ui.hover("%su‸ms =", /in\[6\]/);
    },
  },
};

async function shoot(theme: string, colorTheme: string, names: string[]): Promise<void> {
  const code = new CodeServer({
    workspace: join(ROOT, "examples"),
    settings: { ...SETTINGS, "workbench.colorTheme": colorTheme },
    window: { width: 1280, height: 900, scale: 1.5 },
  });
  try {
    const ui = await code.start();
    await ui.run("View: Toggle Primary Side Bar Visibility");
    for (const [name, { arrange, ...size }] of Object.entries(SCENES)) {
      if (names.length > 0 && !names.includes(name)) continue;
      await ui.page.setViewportSize(size);
      await ui.reset();
      await arrange(ui);
      if (await ui.status.isVisible()) await ui.expectStatus(/LLVM/);
      const path = join(ROOT, "docs", "images", `vscode-${name}-${theme}.png`);
      await ui.page.screenshot({ path, animations: "disabled" });
      console.log(path);
    }
  } finally {
    await code.stop();
  }
}

async function main(): Promise<void> {
  for (const [theme, colorTheme] of Object.entries(THEMES)) {
    await shoot(theme, colorTheme, process.argv.slice(2));
  }
}

void main();
