import * as vscode from "vscode";
import { UserError } from "./errors";
import { LANGUAGES, SCHEMES } from "./protocol";

export function isServed(document: vscode.TextDocument): boolean {
  return LANGUAGES.includes(document.languageId) && SCHEMES.includes(document.uri.scheme);
}

export function isInATab({ uri }: vscode.TextDocument): boolean {
  return vscode.window.tabGroups.all.some(({ tabs }) =>
    tabs.some(({ input }) => {
      const shown =
        input instanceof vscode.TabInputTextDiff
          ? input.modified
          : input instanceof vscode.TabInputText && input.uri;
      return shown && shown.toString() === uri.toString();
    }),
  );
}

/** The editor that a command is about. While the graph panel has the focus, none is active. */
export function currentEditor(): vscode.TextEditor {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  const editor = [activeTextEditor, ...visibleTextEditors].find(
    (each) => each && isServed(each.document),
  );
  if (!editor) throw new UserError("Open a file of LLVM IR first.");
  return editor;
}

export function baseName(uri: vscode.Uri): string {
  return uri.path.slice(uri.path.lastIndexOf("/") + 1);
}

/** Where a file dialog starts: beside the document, if that is on disk. */
export function folderOf(document: vscode.TextDocument): vscode.Uri | undefined {
  return document.isUntitled
    ? vscode.workspace.workspaceFolders?.[0]?.uri
    : vscode.Uri.joinPath(document.uri, "..");
}

/** From between functions, the start of the next one, or failing that of the last. */
export function nearestDefinition(
  document: vscode.TextDocument,
  { line }: vscode.Position,
): vscode.Position | undefined {
  for (const step of [1, -1]) {
    for (let at = line; at >= 0 && at < document.lineCount; at += step) {
      const column = document.lineAt(at).text.search(/(?<=^\s*)define\s/);
      if (column >= 0) return new vscode.Position(at, column);
    }
  }
  return undefined;
}
