/** The commands that run the user's compiler, or lead to its source. */

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient";
import { baseName, currentEditor } from "../documents";
import { UserError } from "../errors";
import type { Change } from "../protocol";
import type { Server } from "../server/server";
import { placeOf } from "./target";

const SOURCE_LANGUAGES = ["c", "cpp", "cuda-cpp", "objective-c", "objective-cpp"];
const HEADERS = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl"];
const SUFFIXES = [...HEADERS, "c", "cc", "cpp", "cxx", "cu", "hip", "m", "mm"].join(",");
const MAX_TITLE = 110;
const LEADS = { equivalent: "✓", mismatch: "✗", unknown: "?" };

function requireTrust(): void {
  if (!vscode.workspace.isTrusted) {
    throw new UserError("This command works only in a trusted workspace.");
  }
}

function rangeOf({ start, end }: lsp.Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

function isIn(location: lsp.Location, uri: vscode.Uri): boolean {
  return vscode.Uri.parse(location.uri).toString() === uri.toString();
}

function titleOf({ pass, verdict, reason }: Change): string {
  const [headline = ""] = reason.split("\n");
  const title = `${LEADS[verdict]} ${pass}: ${verdict}`;
  const whole = verdict === "equivalent" ? title : `${title}: ${headline}`;
  return whole.length > MAX_TITLE ? `${whole.slice(0, MAX_TITLE)}…` : whole;
}

function diagnosticOf(change: Change): vscode.Diagnostic {
  const { Error, Information } = vscode.DiagnosticSeverity;
  const isWrong = change.verdict === "mismatch";
  const lead = isWrong ? "changes what this code does" : "is not proved right";
  const found = new vscode.Diagnostic(
    rangeOf(change.location.range),
    `${change.pass} ${lead}: ${change.reason}`,
    isWrong ? Error : Information,
  );
  found.source = "lanelens";
  found.code = isWrong ? "lanes/mismatch" : "lanes/unproved";
  found.relatedInformation = (["before", "after"] as const).map((when) => {
    const start = new vscode.Location(vscode.Uri.parse(change[when]), new vscode.Position(0, 0));
    return new vscode.DiagnosticRelatedInformation(start, `the IR ${when} the pass`);
  });
  return found;
}

/** Shows verdicts on the source, until an edit makes them stale. */
export class Builds implements vscode.CodeLensProvider {
  /** By the URI of the compiled file. A change may lie in one of its headers. */
  private readonly changes = new Map<string, Change[]>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private readonly diagnostics = vscode.languages.createDiagnosticCollection("lanelens-builds");
  private readonly files = vscode.workspace.createFileSystemWatcher(`**/*.{${SUFFIXES}}`);
  private readonly listeners = vscode.Disposable.from(
    this.files,
    this.files.onDidChange((uri) => this.changedOnDisk(uri)),
    this.files.onDidCreate((uri) => this.changedOnDisk(uri)),
    this.files.onDidDelete((uri) => this.forget(uri)),
    this.changed,
    this.diagnostics,
    vscode.languages.registerCodeLensProvider(SOURCE_LANGUAGES, this),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0) this.forget(document.uri);
    }),
  );

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {
    server.onDidStart(() => this.forget()); // The IR was in the last server's temporary folder.
  }

  async validate(asksForFlags = false): Promise<void> {
    requireTrust();
    const document = vscode.window.activeTextEditor?.document;
    if (!document || !SOURCE_LANGUAGES.includes(document.languageId)) {
      throw new UserError("Open a C or C++ file first.");
    }
    if (document.isDirty && !(await document.save())) return;
    const [uri, version] = [document.uri.toString(), document.version];
    const ask = (flags?: string) =>
      this.server.askWithProgress(`Validating ${baseName(document.uri)}`, "validate", {
        uri,
        flags,
      });
    let result = asksForFlags ? null : await ask();
    if (!result) {
      const cause = asksForFlags ? "" : "No compile_commands.json has a command for this file. ";
      const prompt = `${cause}Give clang's flags, which the compiler's path may precede.`;
      result = await ask(await this.input("Validate Vectorization", prompt, "-O2"));
    }
    if (document.version !== version) {
      throw new UserError("The file changed while LaneLens worked on it. Run the command again.");
    }
    this.changes.set(uri, result?.rows ?? []);
    this.refresh();
    void vscode.window.showInformationMessage(result?.summary.replaceAll("](", "] (") ?? "");
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    return [...this.changes.values()].flat().flatMap((change) => {
      const command = {
        title: titleOf(change),
        tooltip: "Open the IR before and after the pass",
        command: "lanelens.openChange",
        arguments: [{ before: change.before, after: change.after }],
      };
      const places = change.changed.filter((each) => isIn(each, uri));
      return places.map(({ range }) => new vscode.CodeLens(rangeOf(range), command));
    });
  }

  /** The two files pair up by their names. */
  async openChange({ before, after }: Pick<Change, "before" | "after">): Promise<void> {
    await vscode.window.showTextDocument(vscode.Uri.parse(before), { preview: false });
    await this.openBeside(vscode.Uri.parse(after));
  }

  async runPass(): Promise<void> {
    requireTrust();
    const { uri } = currentEditor().document;
    const prompt =
      "A pipeline as -passes takes it, then any flags. The path of opt may come first.";
    const passes = await this.input("Run Pass", prompt, "slp-vectorizer");
    const argument = { uri: uri.toString(), passes };
    const result = await this.server.askWithProgress("Running opt", "runPass", argument);
    const { document } = await this.openBeside(vscode.Uri.parse(result.uri));
    await this.server.pair(document.uri.toString(), argument.uri);
  }

  async goToSource(): Promise<void> {
    requireTrust();
    const { document, selection } = currentEditor();
    const found = await this.server.ask(
      "source",
      placeOf({ document, position: selection.active }),
    );
    await this.openBeside(vscode.Uri.parse(found.uri), rangeOf(found.range));
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private openBeside(uri: vscode.Uri, selection?: vscode.Range): Thenable<vscode.TextEditor> {
    const shown = vscode.window.visibleTextEditors.find(
      (each) => each.document.uri.toString() === uri.toString(),
    );
    const viewColumn = shown?.viewColumn ?? vscode.ViewColumn.Beside;
    return vscode.window.showTextDocument(uri, { viewColumn, selection, preview: false });
  }

  /** Offers what was typed last time. */
  private async input(title: string, prompt: string, first: string): Promise<string> {
    const value = this.memory.get(title, first);
    const typed = await vscode.window.showInputBox({ title, prompt, value, ignoreFocusOut: true });
    if (typed === undefined) throw new vscode.CancellationError();
    await this.memory.update(title, typed);
    return typed;
  }

  /** An open file reports its own changes, and its save may be heard of after the verdicts. */
  private changedOnDisk(uri: vscode.Uri): void {
    const open = vscode.workspace.textDocuments.map((each) => each.uri.toString());
    if (!open.includes(uri.toString())) this.forget(uri);
  }

  /** Any file may include a header. */
  private forget(edited?: vscode.Uri): void {
    const count = this.changes.size;
    if (!edited || HEADERS.some((each) => edited.path.endsWith(`.${each}`))) this.changes.clear();
    else this.changes.delete(edited.toString());
    if (this.changes.size < count) this.refresh();
  }

  private refresh(): void {
    const unproved = [...this.changes.values()].flat().filter((c) => c.verdict !== "equivalent");
    this.diagnostics.clear();
    this.diagnostics.set(
      unproved.map((c) => [vscode.Uri.parse(c.location.uri), [diagnosticOf(c)]]),
    );
    this.changed.fire();
  }
}
