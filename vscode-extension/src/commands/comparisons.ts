import * as vscode from "vscode";
import { baseName, folderOf } from "../documents";
import type { Server } from "../server/server";
import { describeComparisons } from "../markdown";
import type { Pages } from "./pages";

/** Compares functions with their scalar twins. */
export class Comparisons {
  constructor(
    private readonly server: Server,
    private readonly pages: Pages,
  ) {}

  async compare(document: vscode.TextDocument, scalarFile?: vscode.Uri): Promise<void> {
    const uri = document.uri.toString();
    if (scalarFile) await this.server.pair(uri, scalarFile.toString());
    const rows = await this.server.askWithProgress("Comparing", "compare", { uri });
    if (rows.length > 0) {
      const title = `Verdicts for ${baseName(document.uri)}`;
      await this.pages.show({ title, ...describeComparisons(rows) });
    } else {
      void vscode.window.showInformationMessage(
        this.server.pairings[uri]
          ? "The two files define no function of the same name."
          : 'No function here has a twin. Name a pair @src and @tgt, or run "Compare with Scalar File…".',
      );
    }
  }

  async chooseScalarFile(document: vscode.TextDocument): Promise<void> {
    const chosen = await vscode.window.showOpenDialog({
      title: `The scalar version of ${baseName(document.uri)}`,
      openLabel: "Compare",
      defaultUri: folderOf(document),
      filters: { "LLVM IR": ["ll"], "All files": ["*"] },
    });
    if (chosen?.[0]) await this.compare(document, chosen[0]);
  }
}
