/** What a user does and sees in VS Code. Places are given as pieces of text, never as columns. */

import assert from "node:assert/strict";
import type { Frame, Locator, Page } from "playwright-core";
import { eventually } from "./machine";

/** For one attempt at a step that is tried again if the focus was taken away meanwhile. */
export const ATTEMPT = { timeout: 10_000 };
/** A key is much quicker than the palette. */
export const DISCARD = { key: "F9", command: "workbench.action.revertAndCloseActiveEditor" };
const IN_THE_GUTTER = { x: 35, y: 40 };

export class Workbench {
  readonly editor: Locator;
  readonly hoverCard: Locator;
  readonly status: Locator;

  constructor(readonly page: Page) {
    this.editor = page.locator(".editor-instance .monaco-editor").first();
    this.hoverCard = page.locator(".monaco-hover:visible");
    this.status = page.locator('[id="lanelens.lanelens.server"]');
  }

  /** Types into the quick input, and picks the row with this label. */
  private async pick(query: string, label: string | RegExp): Promise<void> {
    await eventually(async () => {
      await this.page.keyboard.press("Escape"); // An open palette does not learn of new commands.
      await this.page.keyboard.press("F1");
      await this.page.locator(".quick-input-box input").fill(query, ATTEMPT);
      await this.row(label).click(ATTEMPT);
    });
  }

  row(label: string | RegExp): Locator {
    const name = this.page.locator(".label-name").getByText(label, { exact: true });
    return this.page.locator(".quick-input-list .monaco-list-row", { has: name }).first();
  }

  /** Runs a command from the palette. */
  run(title: string): Promise<void> {
    return this.pick(`>${title}`, title);
  }

  async open(file: string): Promise<void> {
    await this.pick(file, file);
    await this.page.locator(`.monaco-editor[data-uri$="/${file}"] .view-line`).first().waitFor();
  }

  /** Replaces the machine's settings. code-server would not notice a change made on disk. */
  async saveSettings(settings: object): Promise<void> {
    await this.pick(">Open Remote Settings (JSON)", /Open Remote Settings \(JSON\)/);
    const editor = this.page.locator('.monaco-editor[data-uri$="/settings.json"]');
    await editor.locator(".view-line").first().click();
    await this.page.keyboard.press("Control+a");
    await this.page.keyboard.insertText(JSON.stringify(settings));
    const unsaved = this.page.locator(".tab.active.dirty");
    await unsaved.waitFor();
    await this.page.keyboard.press("Control+s");
    await unsaved.waitFor({ state: "detached" });
    await this.page.keyboard.press(DISCARD.key);
    await editor.waitFor({ state: "detached" });
  }

  /** Answers the input box with this prompt. */
  async answer(prompt: RegExp, text: string): Promise<void> {
    await this.page.locator(".quick-input-message", { hasText: prompt }).waitFor();
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Answers the quick input that asks for a path. */
  async answerFileDialog(path: string): Promise<void> {
    const input = this.page.locator(".quick-input-box input");
    await this.row("..").waitFor();
    await eventually(async () => {
      if (!(await input.isVisible())) return;
      await input.fill(path, ATTEMPT);
      await input.press("Enter", ATTEMPT);
      await input.waitFor({ state: "hidden", ...ATTEMPT });
    });
  }

  /** The visible lines of the first editor, with the kinds of squiggle under each. */
  lines(): Promise<{ number: number; text: string; squiggles: string[] }[]> {
    return this.editor.evaluate((editor) => {
      const rows = (selector: string) => [...editor.querySelectorAll<HTMLElement>(selector)];
      const beside = (line: HTMLElement, selector: string) =>
        rows(selector).find((each) => each.style.top === line.style.top);
      return rows(".view-lines > .view-line")
        .map((line) => ({
          number: Number(beside(line, ".margin-view-overlays > div")?.textContent),
          text: line.textContent.replaceAll("\u00a0", " "),
          squiggles: beside(line, ".view-overlays > div")?.innerHTML.match(/squiggly-\w+/g) ?? [],
        }))
        .sort((a, b) => a.number - b.number);
    });
  }

  /** Waits until exactly the lines that hold these pieces have a squiggle of this kind. */
  async expectSquiggles(kind: "error" | "warning" | "hint", ...pieces: string[]): Promise<void> {
    await eventually(async () => {
      const marked = (await this.lines()).filter((each) =>
        each.squiggles.includes(`squiggly-${kind}`),
      );
      const found = marked.map(({ text }) => pieces.find((piece) => text.includes(piece)) ?? text);
      assert.deepEqual(found, pieces);
    });
  }

  lineOf(piece: string): Promise<{ number: number; text: string }> {
    return eventually(async () => {
      const line = (await this.lines()).find(({ text }) => text.includes(piece));
      assert.ok(line?.number, `no line holds ${piece}`);
      return line;
    });
  }

  async cursorLine(): Promise<number> {
    const label = await this.page.locator('[id="status.editor.selection"]').innerText(ATTEMPT);
    return Number(/Ln (\d+)/.exec(label)?.[1]);
  }

  /** Other steps begin with Escape, which in the panel would undo a pick or a slice. */
  focusEditor(): Promise<void> {
    return this.editor.click({ position: IN_THE_GUTTER, ...ATTEMPT });
  }

  /** Puts the cursor at the ‸ in a piece of the text, or at the piece's start. */
  async goTo(marked: string): Promise<void> {
    const piece = marked.replace("‸", "");
    const { number, text } = await this.lineOf(piece);
    const column = text.indexOf(piece) + Math.max(0, marked.indexOf("‸")) + 1;
    await eventually(async () => {
      await this.page.keyboard.press("Escape");
      await this.focusEditor();
      await this.page.keyboard.press("Control+g");
      await this.page.locator(".quick-input-box input").fill(`:${number}:${column}`, ATTEMPT);
      await this.page.locator(".quick-input-list").getByText(`line ${number}`).waitFor(ATTEMPT);
      await this.page.keyboard.press("Enter");
      const place = this.page.locator('[id="status.editor.selection"]');
      await place.getByText(`Ln ${number}, Col ${column}`, { exact: true }).waitFor(ATTEMPT);
    });
  }

  /** Types over `length` characters at the ‸. */
  async replace(marked: string, length: number, text: string): Promise<void> {
    await this.goTo(marked);
    for (let count = 0; count < length; count++) await this.page.keyboard.press("Shift+ArrowRight");
    if (text) await this.page.keyboard.insertText(text);
    else await this.page.keyboard.press("Delete");
  }

  /** Opens the hover at the ‸, again and again until it says what is expected. */
  async hover(marked: string, expected: RegExp): Promise<void> {
    await eventually(async () => {
      await this.goTo(marked);
      await this.page.keyboard.press("Control+k");
      await this.page.keyboard.press("Control+i");
      await this.hoverCard.filter({ hasText: expected }).waitFor(ATTEMPT);
    });
  }

  async expectStatus(expected: RegExp): Promise<void> {
    await this.status.filter({ hasText: expected }).waitFor();
  }

  /** Opens the list, since a toast goes away by itself. */
  async notification(expected: RegExp): Promise<Locator> {
    await this.run("Notifications: Show Notifications");
    const row = this.page.locator(".notifications-center .monaco-list-row", { hasText: expected });
    await row.waitFor();
    return row;
  }

  async showGraph(file: string, marked: string, kind: string): Promise<Frame> {
    await this.open(file);
    await this.goTo(marked);
    await this.run("LaneLens: Show Graph of Kind…");
    await this.row(kind).click();
    return this.webview("#canvas g.node");
  }

  async reload(): Promise<void> {
    const reloaded = this.page.waitForEvent("load");
    await this.run("Developer: Reload Window");
    await reloaded;
  }

  /** Closes every editor without saving. */
  async reset(): Promise<void> {
    await this.page.keyboard.press("Escape");
    const tabs = this.page.locator(".tabs-container .tab");
    await eventually(async () => {
      const count = await tabs.count();
      if (count === 0) return;
      await this.page.keyboard.press(DISCARD.key);
      await tabs.nth(count - 1).waitFor({ state: "detached", ...ATTEMPT });
      assert.equal(count, 1, "an editor is still open");
    });
  }

  /** The webview that holds a match for `selector`. */
  webview(selector: string, patience?: number): Promise<Frame> {
    return eventually(async () => {
      for (const frame of this.page.frames().slice(1)) {
        if ((await frame.locator(selector).count()) > 0) return frame;
      }
      throw new Error(`no webview holds ${selector}`);
    }, patience);
  }
}
