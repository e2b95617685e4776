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
import { baseName, folderOf, isInATab, isServed, nearestDefinition } from "../documents";
import { messageOf } from "../errors";
import type { Graph, GraphKinds, Place } from "../protocol";
import { isRefusal, type Server } from "../server/server";
import { chooseKind, parsePaths, writePaths } from "./choices";
import { loadPage } from "./frame";
import type { Choices, Format, FromPage, ToPage } from "./messages";
import { moved, surviving } from "./places";
import { Shown } from "./shown";

const TYPING_PAUSE_MILLISECONDS = 120;
const MAX_REMEMBERED_PATHS = 100;
/** The focus of an instruction without a result, such as `#4`. */
const NUMBERED = /^(\w+:)?#\d+/;

function editorRange({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export class GraphPanel {
  private target: Target | undefined;
  private shown: Shown | undefined;
  private choices: Choices = {};
  /** The function that the focus and the paths in `choices` belong to. */
  private chosenFor = "";
  /** The instruction that a numbered focus means, since its number changes with the text. */
  private focusRange: Range | undefined;
  private dot = "";
  private serial = 0;
  private request = new vscode.CancellationTokenSource();
  /** The user asked for this picture, so draw it even from broken text. */
  private isAskedFor = false;
  private isReady = false;
  private isBusy = false;
  private isDirty = false;
  private isClosed = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly panel: vscode.WebviewPanel,
    private readonly context: vscode.ExtensionContext,
    private readonly server: Server,
    onClose: () => void,
  ) {
    loadPage(panel, context.extensionUri);
    const listeners = vscode.Disposable.from(
      panel.webview.onDidReceiveMessage((message: FromPage) => this.receive(message)),
      vscode.window.onDidChangeVisibleTextEditors(() => this.findEditor()),
      this.panel.onDidChangeViewState(() => this.drain()),
      server.onDidStart(() => this.refresh()),
      // The scalar file or the settings may have changed.
      server.onDidPublish((uri) => {
        if (uri.toString() === this.target?.document.uri.toString())
          this.refresh(TYPING_PAUSE_MILLISECONDS);
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => this.checkOpen()),
      vscode.workspace.onDidCloseTextDocument(() => this.checkOpen()),
      vscode.window.onDidChangeActiveTextEditor((editor) => this.follow(editor)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.follow(textEditor)),
      vscode.workspace.onDidChangeTextDocument((event) => this.edited(event)),
    );
    void vscode.commands.executeCommand("setContext", "lanelens.hasGraph", true);
    this.panel.onDidDispose(() => {
      this.isClosed = true;
      this.request.cancel();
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
      if (message.type === "save") await this.save(message.format, message.content);
      else if (message.type === "choose") {
        this.choose({ ...this.choices, ...message.choices });
        if (message.choices.paths !== undefined) await this.rememberPaths(message.choices.paths);
      } else if (message.type === "ready") {
        this.isReady = true; // Again after the panel moves to another window.
        this.choose(this.choices);
      } else if (message.serial < this.serial) return;
      else if (message.type === "reveal") await this.reveal(message.node);
      else {
        this.focusRange = this.shown?.rangeOf(message.node);
        this.choose({ ...this.choices, focus: message.focus });
      }
    } catch (error) {
      void vscode.window.showErrorMessage(messageOf(error));
    }
  }

  private choose(choices: Choices): void {
    const isOtherKind = choices.kind !== this.choices.kind;
    this.choices = isOtherKind ? { ...choices, focus: "" } : choices;
    this.isAskedFor = true;
    this.request.cancel();
    this.refresh();
  }

  /** What the user has typed, by function, the latest last. */
  private get typedPaths(): [string, string][] {
    return this.context.workspaceState.get("paths", []);
  }

  private rememberPaths(paths: string): Thenable<void> {
    const others = this.typedPaths.filter(([subject]) => subject !== this.chosenFor);
    const all = [...others.slice(-MAX_REMEMBERED_PATHS), [this.chosenFor, paths]];
    return this.context.workspaceState.update("paths", all);
  }

  /** A restored panel has no target, and may be back before the editor beside it is. */
  private findEditor(): void {
    const editor = vscode.window.visibleTextEditors.find(
      ({ document }) => isServed(document) && isInATab(document),
    );
    if (this.target || !editor) return;
    this.target = { document: editor.document, position: editor.selection.active };
    this.refresh();
  }

  /** VS Code keeps a document open for a while after its last tab has gone. */
  private checkOpen(): void {
    const document = this.target?.document;
    if (document && (document.isClosed || !isServed(document) || !isInATab(document))) {
      this.target = undefined;
      this.request.cancel();
      this.clear(`${baseName(document.uri)} is closed. Open a file of LLVM IR to see its graph.`);
    }
    this.findEditor();
  }

  private clear(text: string): void {
    this.shown = undefined;
    if (!this.isClosed) this.panel.title = "Graph";
    this.post({ type: "clear", text });
  }

  private shownOf(document: vscode.TextDocument): Shown | undefined {
    return this.shown?.document === document ? this.shown : undefined;
  }

  private follow(editor: vscode.TextEditor | undefined): void {
    if (editor && editor === vscode.window.activeTextEditor && isServed(editor.document)) {
      this.moveTo({ document: editor.document, position: editor.selection.active });
    }
  }

  private moveTo(target: Target, nodes?: string[]): void {
    const shown = this.shownOf(target.document);
    this.target = target;
    this.post({ type: "cursor", nodes: nodes ?? shown?.nodesUnder(target.position) ?? [] });
    if (!shown?.holds(target.position)) this.refresh(TYPING_PAUSE_MILLISECONDS);
  }

  private edited({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const shown = this.shownOf(document);
    const target = this.target?.document === document ? this.target : undefined;
    for (const change of contentChanges) {
      shown?.edit(change);
      if (shown) this.focusRange &&= surviving(this.focusRange, change);
      if (target) {
        const { line, character } = moved(target.position, change);
        target.position = new vscode.Position(line, character);
      }
    }
    if (contentChanges.length > 0 && target) {
      this.request.cancel();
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
      const { token } = (this.request = new vscode.CancellationTokenSource());
      try {
        if (this.target) await this.redraw(this.target, token);
      } catch (error) {
        if (!token.isCancellationRequested) this.post({ type: "stale", text: messageOf(error) });
      }
    }
    this.isBusy = false;
  }

  /** Between functions, the panel stays with the one that it shows, or takes the nearest. */
  private async findFunction({ document, position }: Target): Promise<GraphKinds | undefined> {
    const shown = this.shownOf(document);
    const places = shown?.range
      ? [shown.range.start, shown.range.end]
      : [shown?.function, nearestDefinition(document, position)];
    for (const place of [position, ...places]) {
      const uri = document.uri.toString();
      try {
        if (typeof place === "string") {
          return await this.server.ask("graphKinds", { uri, function: place });
        }
        if (place)
          return await this.server.ask("graphKinds", placeOf({ document, position: place }));
      } catch (error) {
        if (!isRefusal(error)) throw error;
      }
    }
    return undefined;
  }

  /** Whatever cancels `token` has asked for another picture, or wants none. */
  private async redraw(target: Target, token: vscode.CancellationToken): Promise<void> {
    const { document } = target;
    const isOutdated = () => token.isCancellationRequested;
    const offer = await this.findFunction(target);
    if (isOutdated()) return;
    const previous = this.shownOf(document);
    if (previous?.outlasts(offer, this.isAskedFor)) {
      const text = `@${previous.function} has errors. This is its last good picture.`;
      this.post({ type: "stale", text });
      return;
    }
    const offered = offer?.kinds.map((each) => each.name) ?? [];
    const kind = chooseKind(offered, this.choices.kind);
    if (!offer || !kind) {
      this.clear(`${baseName(document.uri)} has no function that can be drawn.`);
      return;
    }

    // Going from one side of a pair to the other must not take the picture or its slice away.
    const staysWithPair =
      previous?.kind === kind &&
      kind === "compare" &&
      previous.subject.name !== offer.function &&
      previous.hasNodeIn(offer.range);
    const subject = staysWithPair
      ? previous.subject
      : { name: offer.function, start: offer.range.start };
    const chosenFor = JSON.stringify([document.uri.toString(), subject.name]);
    if (chosenFor !== this.chosenFor) {
      this.choices = { kind: this.choices.kind, paths: new Map(this.typedPaths).get(chosenFor) };
    }
    this.chosenFor = chosenFor;
    let graph: Graph | undefined;
    try {
      graph = await this.fetch(placeOf({ document, position: subject.start }), kind, token);
    } finally {
      if (!isOutdated()) this.showControls(document, offer, kind, graph);
    }
    if (isOutdated() || graph.version !== document.version) return;

    this.isAskedFor = false;
    const shown = (this.shown = new Shown(document, kind, offer, graph, subject));
    this.panel.title = `@${offer.function}: ${kind}`;
    const { dot, focus, truncated } = graph;
    const slice = this.choices.focus?.replace(NUMBERED, "#") ?? "";
    const key = JSON.stringify([chosenFor, kind, slice, this.choices.depth ?? 0]);
    if (dot !== this.dot) this.serial++;
    this.dot = dot;
    this.post({ type: "draw", drawing: { key, serial: this.serial, dot, focus, truncated } });
    if (offer.hasErrors) {
      const text = `@${offer.function} has errors, so this picture may be wrong.`;
      this.post({ type: "stale", text });
    }
    const editor = vscode.window.visibleTextEditors.find((each) => each.document === document);
    this.post({ type: "cursor", nodes: editor ? shown.nodesUnder(editor.selection.active) : [] });
  }

  private showControls(
    document: vscode.TextDocument,
    offer: GraphKinds,
    kind: string,
    graph?: Graph,
  ): void {
    const { focus = "", paths = "" } = this.choices;
    const instruction = this.focusRange && document.getText(editorRange(this.focusRange));
    this.post({
      type: "controls",
      kinds: offer.kinds,
      // Until the user writes paths, the box shows those that the server chose.
      choices: {
        ...this.choices,
        kind,
        paths: paths.trim() ? paths : writePaths(graph?.paths ?? []),
      },
      sliceOf: focus.replace(
        NUMBERED,
        (number) => instruction?.replace(/^\s*;[^:]*:\s*/, "") ?? number,
      ),
    });
  }

  private async fetch(place: Place, kind: string, token: vscode.CancellationToken): Promise<Graph> {
    const isNumbered = NUMBERED.test(this.choices.focus ?? "");
    if (isNumbered && !this.focusRange) this.choices.focus = ""; // An edit has removed it.
    const { focus, depth, paths } = this.choices;
    const focusPosition = isNumbered ? this.focusRange?.start : undefined;
    const options = {
      ...(focus && { focus, focusPosition, depth: depth || undefined }),
      ...(kind === "threads" && { paths: parsePaths(paths ?? "") }),
    };
    try {
      return await this.server.ask("graph", { ...place, kind, ...options }, token);
    } catch (error) {
      if (!focus || !isRefusal(error) || token.isCancellationRequested) throw error;
      this.choices.focus = ""; // An edit has removed the value.
      return this.fetch(place, kind, token);
    }
  }

  private async reveal(node: string): Promise<void> {
    const { shown } = this;
    const place = shown?.rangeOf(node);
    if (!shown || !place) return;
    const { document } = shown;
    const { start, end } = editorRange(place);
    const visible = vscode.window.visibleTextEditors.find((each) => each.document === document);
    const viewColumn = visible?.viewColumn ?? vscode.ViewColumn.One;
    const editor = await vscode.window.showTextDocument(document, {
      viewColumn,
      preserveFocus: true,
    });
    editor.selection = new vscode.Selection(end, start);
    editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    // A double click may have brought another picture meanwhile, in which that id is another node.
    this.moveTo({ document, position: start }, this.shown === shown ? [node] : undefined);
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
