/**
 * The extension's half of the graph panel: what to draw, and when.
 *
 * The panel has a target, which follows the cursor, and shows the last picture that the server
 * could give for it. At most one request is out at a time; whatever happens meanwhile leads to one
 * more. The page lays the picture out and handles the mouse and the keys.
 */

import * as vscode from "vscode";
import type { Range } from "vscode-languageclient";
import { placeOf, type Target } from "../commands/target";
import { folderOf, isServed, nearestDefinition } from "../documents";
import { messageOf } from "../errors";
import type { Graph, GraphKinds } from "../protocol";
import { isRefusal, type Server } from "../server/server";
import { chooseKind, parsePaths, writePaths } from "./choices";
import { loadPage } from "./frame";
import type { Choices, Format, FromPage, ToPage } from "./messages";
import { contains, moved, movedRange, nodesAt } from "./places";

const TYPING_PAUSE_MILLISECONDS = 120;
const LABEL = /^\s*([-\w$.]+|"[^"]*"):/;
const BROKEN = "The function has errors. This is its last good picture.";

interface Shown {
  document: vscode.TextDocument;
  version: number;
  function: string;
  kind: string;
  range: Range;
  nodes: Map<string, Range>;
}

/** A line that has no node of its own belongs to its block's, if the picture has blocks. */
function nodesUnder({ document, range, nodes }: Shown, cursor: vscode.Position): string[] {
  const own = nodesAt(nodes, cursor);
  if (own.length > 0 || !contains(range, cursor)) return own;
  for (let line = cursor.line; line > range.start.line; line--) {
    if (LABEL.test(document.lineAt(line).text)) return nodesAt(nodes, { line, character: 0 });
  }
  return [];
}

export class GraphPanel {
  private target: Target | undefined;
  private shown: Shown | undefined;
  private choices: Choices = {};
  /** The function that the focus and the paths in `choices` belong to. */
  private chosenFor = "";
  /** The user asked for this picture, so draw it even from broken text. */
  private isAskedFor = false;
  private isReady = false;
  private isBusy = false;
  private isDirty = false;
  private isClosed = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly panel: vscode.WebviewPanel,
    extensionUri: vscode.Uri,
    private readonly server: Server,
    onClose: () => void,
  ) {
    loadPage(panel, extensionUri);
    const listeners = vscode.Disposable.from(
      panel.webview.onDidReceiveMessage((message: FromPage) => this.receive(message)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.findEditor()),
      this.panel.onDidChangeViewState(() => this.drain()),
      server.onDidStart(() => this.refresh()),
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.follow(textEditor)),
      vscode.workspace.onDidChangeTextDocument((event) => this.edited(event)),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("lanelens")) this.refresh(TYPING_PAUSE_MILLISECONDS);
      }),
    );
    void vscode.commands.executeCommand("setContext", "lanelens.hasGraph", true);
    this.panel.onDidDispose(() => {
      this.isClosed = true;
      listeners.dispose();
      void vscode.commands.executeCommand("setContext", "lanelens.hasGraph", false);
      onClose();
    });
  }

  show(target: Target, kind: string | undefined): void {
    this.target = target;
    this.chosenFor = "";
    this.panel.reveal(undefined, true);
    this.choose({ kind: kind ?? this.choices.kind });
  }

  /** After the window has reloaded. */
  restore(kind: string | undefined): void {
    this.choices = { kind };
    this.findEditor();
  }

  export(format: Format): void {
    this.post({ type: "export", format });
  }

  private post(message: ToPage): void {
    if (!this.isClosed) void this.panel.webview.postMessage(message);
  }

  private async receive(message: FromPage): Promise<void> {
    try {
      if (message.type === "reveal") await this.reveal(message.node);
      else if (message.type === "save") await this.save(message.format, message.content);
      else if (message.type === "choose") this.choose({ ...this.choices, ...message.choices });
      else {
        this.isReady = true; // Again after the panel moves to another window.
        this.choose(this.choices);
      }
    } catch (error) {
      void vscode.window.showErrorMessage(messageOf(error));
    }
  }

  private choose(choices: Choices): void {
    const isOtherKind = choices.kind !== this.choices.kind;
    this.choices = isOtherKind ? { ...choices, focus: "" } : choices;
    this.isAskedFor = true;
    this.refresh();
  }

  /** A restored panel has no target, and may be back before the editor beside it is. */
  private findEditor(): void {
    const editor = vscode.window.visibleTextEditors.find((each) => isServed(each.document));
    if (this.target || !editor) return;
    this.target = { document: editor.document, position: editor.selection.active };
    this.refresh();
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (!editor || editor !== vscode.window.activeTextEditor || !isServed(editor.document)) return;
    const { document } = editor;
    const position = editor.selection.active;
    const shown = this.shown?.document === document ? this.shown : undefined;
    const nodes = shown ? nodesUnder(shown, position) : [];
    const isInside = shown && contains(shown.range, position);
    this.post({ type: "cursor", nodes });
    // A picture can hold nodes of a second function, and visiting one must not replace it.
    if (!isInside && nodes.length > 0) return;
    this.target = { document, position };
    if (!isInside) this.refresh(TYPING_PAUSE_MILLISECONDS);
  }

  private edited({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const { shown, target } = this;
    for (const change of contentChanges) {
      if (shown?.document === document) {
        shown.range = movedRange(shown.range, change);
        for (const [id, range] of shown.nodes) shown.nodes.set(id, movedRange(range, change));
      }
      if (target?.document === document) {
        const { line, character } = moved(target.position, change);
        target.position = new vscode.Position(line, character);
      }
    }
    if (contentChanges.length > 0 && target?.document === document) {
      this.refresh(TYPING_PAUSE_MILLISECONDS);
    }
  }

  private refresh(delay = 0): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.isDirty = true;
      void this.drain();
    }, delay);
  }

  private async drain(): Promise<void> {
    if (this.isBusy) return;
    this.isBusy = true;
    while (this.isDirty && this.isReady && !this.isClosed && this.panel.visible) {
      this.isDirty = false;
      try {
        if (this.target && !this.target.document.isClosed) await this.redraw(this.target);
      } catch (error) {
        this.post({ type: "stale", text: messageOf(error) });
      }
    }
    this.isBusy = false;
  }

  /** Between functions, the panel stays with the one that it shows, or takes the nearest. */
  private async findFunction(target: Target): Promise<[Target, GraphKinds] | undefined> {
    const { document } = target;
    const start = this.shown?.document === document ? this.shown.range.start : undefined;
    for (const find of [
      () => target.position,
      () =>
        start
          ? new vscode.Position(start.line, start.character)
          : nearestDefinition(document, target.position),
    ]) {
      const position = find();
      if (!position) continue;
      const candidate = { document, position };
      try {
        return [candidate, await this.server.ask("graphKinds", placeOf(candidate))];
      } catch (error) {
        if (!isRefusal(error)) throw error;
      }
    }
    return undefined;
  }

  private async redraw(wanted: Target): Promise<void> {
    const { document } = wanted;
    const { version } = document;
    const previous = this.shown?.document === document ? this.shown : undefined;
    const [target, offer] = (await this.findFunction(wanted)) ?? [];
    if (!target || !offer) {
      this.post({ type: "stale", text: previous ? BROKEN : "This file defines no function." });
      return;
    }
    const isSameFunction = previous && contains(previous.range, offer.range.start);
    if (offer.hasErrors && isSameFunction && !this.isAskedFor) {
      this.post({ type: "stale", text: previous.version === version ? "" : BROKEN });
      return;
    }
    this.isAskedFor = false;

    const subject = JSON.stringify([document.uri.toString(), offer.function]);
    if (subject !== this.chosenFor) this.choices = { kind: this.choices.kind };
    this.chosenFor = subject;
    const offered = offer.kinds.map((each) => each.name);
    const kind = chooseKind(offered, this.choices.kind);
    if (!kind) throw new Error(`No graph applies to @${offer.function}.`);
    let graph: Graph | undefined;
    try {
      graph = await this.fetch(target, kind);
    } finally {
      // Until the user writes paths, the box shows those that the server chose.
      const paths = this.choices.paths?.trim()
        ? this.choices.paths
        : writePaths(graph?.paths ?? []);
      this.post({
        type: "controls",
        kinds: offer.kinds,
        choices: { ...this.choices, kind, paths },
      });
    }
    if (document.version !== version || this.isClosed) return; // The edit has asked for another.

    const nodes = new Map(Object.entries(graph.nodes));
    this.shown = { document, version, function: offer.function, kind, range: offer.range, nodes };
    this.panel.title = `@${offer.function}: ${kind}`;
    const { dot, focus, truncated } = graph;
    const key = JSON.stringify([subject, kind, this.choices.focus ?? "", this.choices.depth ?? 0]);
    this.post({ type: "draw", drawing: { key, dot, focus, truncated } });
    const editor = vscode.window.visibleTextEditors.find((each) => each.document === document);
    this.post({
      type: "cursor",
      nodes: editor ? nodesUnder(this.shown, editor.selection.active) : [],
    });
  }

  private async fetch(target: Target, kind: string): Promise<Graph> {
    const { focus, depth, paths } = this.choices;
    try {
      return await this.server.ask("graph", {
        ...placeOf(target),
        kind,
        ...(focus && { focus, depth: depth || undefined }),
        ...(kind === "threads" && { paths: parsePaths(paths ?? "") }),
      });
    } catch (error) {
      if (!focus || !isRefusal(error)) throw error;
      this.choices.focus = ""; // An edit has removed the value.
      return this.fetch(target, kind);
    }
  }

  private async reveal(node: string): Promise<void> {
    const range = this.shown?.nodes.get(node);
    if (!range || !this.shown) return;
    const { document } = this.shown;
    const { start, end } = range;
    const visible = vscode.window.visibleTextEditors.find((each) => each.document === document);
    const viewColumn = visible?.viewColumn ?? vscode.ViewColumn.One;
    const editor = await vscode.window.showTextDocument(document, {
      viewColumn,
      preserveFocus: true,
    });
    editor.selection = new vscode.Selection(end.line, end.character, start.line, start.character);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    this.post({ type: "cursor", nodes: [node] });
  }

  private async save(format: Format, content: string): Promise<void> {
    if (!this.shown) return;
    const name = `${this.shown.function}-${this.shown.kind}.${format}`.replace(/[^-\w.]/g, "_");
    const folder = folderOf(this.shown.document);
    const uri = await vscode.window.showSaveDialog({
      defaultUri: folder && vscode.Uri.joinPath(folder, name),
      filters: { [format.toUpperCase()]: [format] },
    });
    if (uri) await vscode.workspace.fs.writeFile(uri, Buffer.from(content));
  }
}
