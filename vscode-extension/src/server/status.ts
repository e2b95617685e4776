/** Tells the user how the server is: a status item, and a notification where they must act. */

import * as vscode from "vscode";
import { isServed } from "../documents";
import type { Server, ServerState } from "./server";

interface Choice {
  title: string;
  command: string;
  argument?: string;
}

const SETTINGS = "workbench.action.openSettings";
const INSTALL = { title: "Install", command: "lanelens.installServer" };
const CHOOSE = { title: "Open Settings", command: SETTINGS, argument: "lanelens.server" };
const LOG = { title: "Show Log", command: "lanelens.showLog" };
const RESTART = { title: "Restart Server", command: "lanelens.restartServer" };
const MENU: Choice[] = [
  { title: "Show Graph", command: "lanelens.showGraph" },
  { title: "Open Example…", command: "lanelens.openExample" },
  { title: "Open Settings", command: SETTINGS, argument: "@ext:lanelens.lanelens" },
  RESTART,
  LOG,
];

function follow(choice: Choice | undefined): void {
  if (choice) void vscode.commands.executeCommand(choice.command, choice.argument);
}

function describe(state: ServerState): [text: string, tooltip: string] {
  switch (state.name) {
    case "starting":
      return ["$(loading~spin) LaneLens", "The server is starting."];
    case "installing":
      return ["$(loading~spin) LaneLens: installing", "The server is being installed."];
    case "missing":
      return ["$(cloud-download) LaneLens: install server", "Click to install the server."];
    case "failed":
      return ["$(error) LaneLens: stopped", state.reason];
    case "running": {
      if (!state.versions) return ["$(check) LaneLens", "The server is running."];
      const { version, llvm } = state.versions;
      return llvm
        ? [`$(check) LaneLens: LLVM ${llvm}`, `LaneLens ${version} verifies with LLVM ${llvm}.`]
        : ["$(info) LaneLens: no verifier", `LaneLens ${version} runs without LLVM's verifier.`];
    }
  }
}

function notify(state: ServerState): void {
  if (state.name === "failed") {
    void vscode.window.showErrorMessage<Choice>(state.reason, RESTART, CHOOSE, LOG).then(follow);
  } else if (state.name === "missing") {
    const offer =
      "LaneLens needs its language server. Install the bundled one into a private Python " +
      "environment? pip will download its dependencies, LLVM and Z3 among them.";
    void vscode.window.showInformationMessage<Choice>(offer, INSTALL, CHOOSE).then(follow);
  }
}

export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("server", vscode.StatusBarAlignment.Right, 100);
  item.name = "LaneLens";
  const update = () => {
    const { name } = server.state;
    [item.text, item.tooltip] = describe(server.state);
    item.command = name === "missing" ? INSTALL.command : "lanelens.showMenu";
    item.backgroundColor =
      name === "failed" ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    if (vscode.window.visibleTextEditors.some((each) => isServed(each.document))) item.show();
    else item.hide();
  };
  let previous = server.state;
  return vscode.Disposable.from(
    item,
    vscode.window.onDidChangeVisibleTextEditors(update),
    vscode.workspace.onDidOpenTextDocument(update), // Also fires when a buffer changes language.
    server.onDidChangeState((state) => {
      update();
      const wasCancelled = previous.name === "installing" && state.name === "missing";
      if (!wasCancelled) notify(state);
      previous = state;
      const isRunning = state.name === "running";
      void vscode.commands.executeCommand("setContext", "lanelens.serverRunning", isRunning);
    }),
    vscode.commands.registerCommand("lanelens.showMenu", async () => {
      const choices = MENU.map((choice) => ({ ...choice, label: choice.title }));
      follow(await vscode.window.showQuickPick(choices, { title: describe(server.state)[1] }));
    }),
  );
}
