import * as vscode from "vscode";
import { escapeMarkdown } from "../markdown";

const SCHEME = "lanelens-report";

/** Shows reports, read-only and beside the editor. Running one again refreshes its page. */
export class Pages implements vscode.TextDocumentContentProvider {
  private readonly contents = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(
    SCHEME,
    this,
  );

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.contents.get(uri.path) ?? "This report is gone. Run its command again.";
  }

  async show(page: { title: string; markdown: string; text: string }): Promise<void> {
    // The built-in Markdown extension can be turned off.
    const canPreview = vscode.extensions.getExtension("vscode.markdown-language-features");
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${page.title.replace(/[/\\]/g, "_")}` });
    const heading = page.text.startsWith(page.title) ? "" : `## ${escapeMarkdown(page.title)}\n\n`;
    const markdown = `<div class="lanelens-report">\n\n${heading}${page.markdown}\n\n</div>`;
    this.contents.set(uri.path, canPreview ? markdown : page.text);
    this.changed.fire(uri);
    if (canPreview) await vscode.commands.executeCommand("markdown.showPreviewToSide", uri);
    else await vscode.window.showTextDocument(uri, { viewColumn: vscode.ViewColumn.Beside });
  }

  dispose(): void {
    this.registration.dispose();
  }
}
