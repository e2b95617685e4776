import * as vscode from "vscode";
import { Builds } from "./commands/builds";
import { Comparisons } from "./commands/comparisons";
import { openExample, openWalkthrough } from "./commands/examples";
import { Pages } from "./commands/pages";
import { Reports } from "./commands/reports";
import { findTarget, placeOf } from "./commands/target";
import { currentEditor } from "./documents";
import { messageOf } from "./errors";
import { newFrame, VIEW_TYPE } from "./graph/frame";
import type { Choices } from "./graph/messages";
import { GraphPanel } from "./graph/panel";
import type { Change, Place, ReportName } from "./protocol";
import { Server } from "./server/server";
import { Setup } from "./server/setup";
import { showStatus } from "./server/status";

let active: Server | undefined;

function register(name: string, run: (argument: never) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(`lanelens.${name}`, async (argument: never) => {
    try {
      await run(argument);
    } catch (error) {
      if (error instanceof vscode.CancellationError) return;
      void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
    }
  });
}

/** A notification turns `[text](command:...)` into a link, and a message may quote the file. */
function withoutLinks(message: string): string {
  return message.replaceAll("](", "] (");
}

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("LaneLens", { log: true });
  const server = new Server(context, new Setup(context, log), log);
  const pages = new Pages();
  const reports = new Reports(server, pages);
  const comparisons = new Comparisons(server, pages);
  const builds = new Builds(server, context.workspaceState);
  let panel: GraphPanel | undefined;

  const openPanel = (frame: vscode.WebviewPanel) =>
    (panel = new GraphPanel(frame, context, server, () => (panel = undefined)));
  const restorePanel = (frame: vscode.WebviewPanel, saved: Choices | undefined) => {
    if (panel) frame.dispose();
    else openPanel(frame).restore(saved?.kind);
    return Promise.resolve();
  };
  const showGraph = async (given?: Partial<Place> & { kind?: string }) => {
    const target = await findTarget(server, given);
    (panel ?? openPanel(newFrame())).show(target, given?.kind);
  };
  const chooseGraph = async () => {
    const place = placeOf(await findTarget(server));
    const { kinds } = await server.ask("graphKinds", place);
    const choices = kinds.map(({ name, description }) => ({ label: name, description }));
    const chosen = await vscode.window.showQuickPick(choices, { title: "Show Graph" });
    if (chosen) await showGraph({ ...place, kind: chosen.label });
  };
  const report = async (name: ReportName, given?: Place) =>
    reports.run(name, await findTarget(server, given));

  // The server registers its own commands, so none of these may share a name with one of them.
  const commands = {
    showGraph,
    chooseGraph,
    exportSvg: () => panel?.export("svg"),
    exportDot: () => panel?.export("dot"),
    comparePairs: () => comparisons.compare(currentEditor().document),
    compareWithScalarFile: () => comparisons.chooseScalarFile(currentEditor().document),
    stopComparing: (lens?: Partial<Place>) =>
      server.pair(lens?.uri ?? currentEditor().document.uri.toString(), null),
    showReport: (lens: Place & { report: ReportName }) => report(lens.report, lens),
    writeScalarTwin: () => report("scalarize"),
    showTilePlan: () => report("tiles"),
    measureRegisters: () => report("registers"),
    measureRegistersForGpu: async () => reports.measureForGpu(await findTarget(server)),
    validateVectorization: () => builds.validate(),
    validateWithFlags: () => builds.validate(true),
    openChange: (change: Change) => builds.openChange(change),
    runOpt: () => builds.runPass(),
    goToSource: () => builds.goToSource(),
    openExample: (name?: string) => openExample(context.asAbsolutePath("dist/examples"), name),
    openWalkthrough: () => openWalkthrough(context.extension.id),
    installServer: () => server.install(),
    restartServer: () => server.restart(),
    showLog: () => log.show(),
  };
  context.subscriptions.push(
    log,
    pages,
    builds,
    showStatus(server),
    vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      deserializeWebviewPanel: restorePanel,
    }),
    ...Object.entries(commands).map(([name, run]) => register(name, run)),
  );
  active = server;
  void server.restart();
}

export function deactivate(): Promise<void> | undefined {
  return active?.stop();
}
