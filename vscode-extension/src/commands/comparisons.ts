import * as vscode from "vscode";
import { baseName, folderOf } from "../documents";
import { messageOf } from "../errors";
import type { Server } from "../server/server";
import { describeComparisons } from "../markdown";
import type { Pages } from "./pages";

/** Compares functions with their scalar twins, and keeps each pairing of files across restarts. */
export class Comparisons {
  private readonly scalarFiles = new Map<string, string>();
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly pages: Pages,
    log: vscode.LogOutputChannel,
  ) {
    this.listeners = vscode.Disposable.from(
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.remember(uri.toString(), null)),
      server.onDidStart(() => {
        for (const [uri, scalar] of this.scalarFiles) {
          server.ask("compare", { uri, scalar }).catch((error: unknown) => {
            log.warn(messageOf(error));
          });
        }
      }),
    );
  }

  async compare(document: vscode.TextDocument, scalarFile?: vscode.Uri): Promise<void> {
    const uri = document.uri.toString();
    const scalar = scalarFile?.toString() ?? this.scalarFiles.get(uri);
    const rows = await this.server.askWithProgress("Comparing", "compare", { uri, scalar });
    if (scalar) this.remember(uri, scalar);
    if (rows.length > 0) {
      const title = `Verdicts for ${baseName(document.uri)}`;
      await this.pages.show({ title, ...describeComparisons(rows) });
    } else {
      void vscode.window.showInformationMessage(
        scalar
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

  async stop(document: vscode.TextDocument): Promise<void> {
    const uri = document.uri.toString();
    this.remember(uri, null);
    await this.server.ask("compare", { uri, scalar: null });
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private remember(uri: string, scalar: string | null): void {
    if (scalar) this.scalarFiles.set(uri, scalar);
    else if (!this.scalarFiles.delete(uri)) return;
    const hasPairing = this.scalarFiles.size > 0;
    void vscode.commands.executeCommand("setContext", "lanelens.hasPairing", hasPairing);
  }
}
