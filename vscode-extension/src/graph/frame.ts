/** The tab that holds the graph panel's page. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import page from "./page.html";

export const VIEW_TYPE = "lanelens.graph";

export function newFrame(): vscode.WebviewPanel {
  return vscode.window.createWebviewPanel(
    VIEW_TYPE,
    "Graph",
    { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
    { retainContextWhenHidden: true },
  );
}

/** Also for a restored tab, whose saved options may name the folder of an older version. */
export function loadPage(frame: vscode.WebviewPanel, extensionUri: vscode.Uri): void {
  const assets = vscode.Uri.joinPath(extensionUri, "dist", "webview");
  const { webview } = frame;
  frame.iconPath = vscode.Uri.joinPath(extensionUri, "media", "icon.svg");
  webview.options = { enableScripts: true, localResourceRoots: [assets] };
  webview.html = page
    .replaceAll("{{assets}}", webview.asWebviewUri(assets).toString())
    .replaceAll("{{source}}", webview.cspSource)
    .replaceAll("{{nonce}}", randomUUID());
}
