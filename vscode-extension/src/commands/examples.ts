import { readdir, readFile } from "node:fs/promises";
import { join, sep } from "node:path";
import * as vscode from "vscode";

/** Opens a copy as an untitled buffer, which the user can edit freely. */
export async function openExample(folder: string, name?: string): Promise<void> {
  const files = (await readdir(folder, { recursive: true }))
    .filter((each) => each.endsWith(".ll"))
    .sort((a, b) => Number(a.includes(sep)) - Number(b.includes(sep)) || a.localeCompare(b));
  const file =
    files.find((each) => each === `${name ?? ""}.ll`) ??
    (await vscode.window.showQuickPick(files, { title: "LaneLens Examples" }));
  if (!file) return;
  const content = await readFile(join(folder, file), "utf8");
  const document = await vscode.workspace.openTextDocument({ language: "llvm", content });
  await vscode.window.showTextDocument(document);
}

export async function openWalkthrough(extensionId: string): Promise<void> {
  const open = () =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", `${extensionId}#start`);
  // VS Code may read extensions' walkthroughs only once one is asked for, and then shows its own.
  await open();
  await open();
}
