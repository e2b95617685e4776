/** The server's life: finding, starting and restarting it, and asking it things. */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { padTables } from "../markdown";
import { messageOf, UserError } from "../errors";
import { type Commands, LANGUAGES, REQUEST_FAILED, SCHEMES, type Versions } from "../protocol";
import { serverSettings } from "../settings";
import type { Launch } from "./environment";
import type { Setup } from "./setup";

export type ServerState =
  | { name: "starting" | "installing" | "missing" }
  | { name: "running"; versions?: Versions }
  | { name: "failed"; reason: string };

const MAX_CRASHES = 5;
const CRASH_WINDOW_MILLISECONDS = 3 * 60 * 1000;

/** Whether the server turned a request down, with a message for the user. */
export function isRefusal(error: unknown): error is Error {
  return error instanceof lsp.ResponseError && error.code === REQUEST_FAILED;
}

const provideHover: lsp.Middleware["provideHover"] = async (document, position, token, next) => {
  const hover = await next(document, position, token);
  for (const part of hover?.contents ?? []) {
    if (part instanceof vscode.MarkdownString) part.value = padTables(part.value);
  }
  return hover;
};

/** Keeps its failures to the log. The status item and one notification tell the user. */
class QuietClient extends lsp.LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Server {
  state: ServerState = { name: "starting" };
  private readonly changed = new vscode.EventEmitter<ServerState>();
  private readonly started = new vscode.EventEmitter<void>();
  readonly onDidChangeState = this.changed.event;
  private readonly published = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidPublish = this.published.event;
  /** A new process remembers nothing. */
  readonly onDidStart = this.started.event;

  private client: lsp.LanguageClient | undefined;
  private crashes: number[] = [];
  /** Starts and stops run one after another. */
  private transitions = Promise.resolve();
  private readonly settingsFiles = vscode.workspace.createFileSystemWatcher("**/lanelens.toml");

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly setup: Setup,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const { workspace } = vscode;
    const reread = (type: lsp.FileChangeType) => (uri: vscode.Uri) => {
      const changes = [{ uri: uri.toString(), type }];
      this.reconfigure(lsp.DidChangeWatchedFilesNotification.method, { changes });
    };
    context.subscriptions.push(
      this.settingsFiles,
      this.settingsFiles.onDidCreate(reread(lsp.FileChangeType.Created)),
      this.settingsFiles.onDidChange(reread(lsp.FileChangeType.Changed)),
      this.settingsFiles.onDidDelete(reread(lsp.FileChangeType.Deleted)),
      workspace.onDidCloseTextDocument(({ uri, isUntitled }) => {
        // The next untitled buffer gets the same name.
        if (isUntitled) void this.remember(uri.toString(), undefined);
      }),
      workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("lanelens.server")) void this.restart();
        else if (event.affectsConfiguration("lanelens")) {
          const settings = { lanelens: serverSettings() };
          this.reconfigure(lsp.DidChangeConfigurationNotification.method, { settings });
        }
      }),
    );
  }

  restart(): Promise<void> {
    this.crashes = [];
    return this.transition(() => this.start());
  }

  async install(): Promise<void> {
    if (this.state.name === "installing") return;
    await this.transitions;
    const own = this.setup.findOwn();
    const isRunning = this.state.name === "running";
    if (own || isRunning) {
      void vscode.window.showInformationMessage(
        own
          ? `LaneLens uses ${own}, and needs no other server.`
          : "The LaneLens server is already installed and running.",
      );
      return isRunning ? undefined : this.restart();
    }
    return this.transition(async () => {
      this.enter({ name: "installing" });
      await this.setup.install("Installing");
      await this.start();
    });
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch((error: unknown) => this.log.debug(messageOf(error)));
  }

  async ask<Name extends keyof Commands>(
    name: Name,
    argument: Commands[Name][0],
    token = lsp.CancellationToken.None,
  ): Promise<Commands[Name][1]> {
    const client = await this.running();
    const request = { command: `lanelens.${name}`, arguments: [argument] };
    return client.sendRequest(lsp.ExecuteCommandRequest.method, request, token);
  }

  /** By a file's URI, the scalar file that the user chose, or null for none. It outlasts reloads. */
  get pairings(): Partial<Record<string, string | null>> {
    return this.context.workspaceState.get("pairings", {});
  }

  async pair(uri: string, scalar: string | null): Promise<void> {
    await this.ask("pair", { uri, scalar });
    await this.remember(uri, scalar);
  }

  private remember(uri: string, scalar: string | null | undefined): Thenable<void> {
    return this.context.workspaceState.update("pairings", { ...this.pairings, [uri]: scalar });
  }

  /** For slow commands: shows their progress, and lets the user cancel them. */
  async askWithProgress<Name extends keyof Commands>(
    title: string,
    name: Name,
    argument: Commands[Name][0],
  ): Promise<Commands[Name][1]> {
    const client = await this.running();
    const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
    return vscode.window.withProgress(options, async (progress, token) => {
      const workDoneToken = randomUUID();
      const request = { command: `lanelens.${name}`, arguments: [argument], workDoneToken };
      const listener = client.onProgress(lsp.WorkDoneProgress.type, workDoneToken, (step) =>
        progress.report({ message: step.message }),
      );
      try {
        return await client.sendRequest(lsp.ExecuteCommandRequest.method, request, token);
      } catch (error) {
        throw token.isCancellationRequested ? new vscode.CancellationError() : error;
      } finally {
        listener.dispose();
      }
    });
  }

  async applyEdit(edit: lsp.WorkspaceEdit): Promise<void> {
    const client = await this.running();
    await vscode.workspace.applyEdit(await client.protocol2CodeConverter.asWorkspaceEdit(edit));
  }

  private async running(): Promise<lsp.LanguageClient> {
    await this.transitions;
    if (this.client?.isRunning()) return this.client;
    const remedy = this.state.name === "missing" ? "Install Server" : "Restart Server";
    throw new UserError(`The LaneLens server is not running. Run "LaneLens: ${remedy}".`);
  }

  private enter(state: ServerState): void {
    this.state = state;
    this.changed.fire(state);
  }

  private transition(step: () => Promise<void>): Promise<void> {
    this.transitions = this.transitions.then(async () => {
      this.enter({ name: "starting" });
      await this.stop();
      try {
        await step();
      } catch (error) {
        if (error instanceof vscode.CancellationError) this.enter({ name: "missing" });
        else this.enter({ name: "failed", reason: messageOf(error) });
      }
    });
    return this.transitions;
  }

  private async start(): Promise<void> {
    const launch = await this.setup.find();
    if (!launch) {
      this.enter({ name: "missing" });
      return;
    }
    this.log.info(`Starting ${launch.command} ${launch.args.join(" ")}`);
    const client = await this.connect(launch).catch((error: unknown) => {
      throw new Error(`The LaneLens server, ${launch.command}, did not start. ${messageOf(error)}`);
    });
    this.log.info(`The server is process ${client.serverProcess?.pid ?? "unknown"}`);
    this.client = client;
    this.enter({ name: "running" });
    this.started.fire();
    this.readVersions();
  }

  private connect(launch: Launch): Promise<lsp.LanguageClient> {
    return new Promise((resolve, reject) => {
      // Windows looks for programs in the current folder first, so that must not be the workspace.
      const executable = { ...launch, options: { cwd: this.context.extensionPath } };
      const client: lsp.LanguageClient = new QuietClient("lanelens", "LaneLens", executable, {
        documentSelector: LANGUAGES.flatMap((language) =>
          SCHEMES.map((scheme) => ({ language, scheme })),
        ),
        outputChannel: this.log,
        revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
        initializationOptions: {
          settings: serverSettings(),
          trusted: vscode.workspace.isTrusted,
          clientCommands: true,
          pairings: this.pairings,
        },
        middleware: {
          provideHover,
          handleDiagnostics: (uri, diagnostics, next) => {
            next(uri, diagnostics);
            this.published.fire(uri);
          },
        },
        initializationFailedHandler: () => false,
        errorHandler: {
          error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
          closed: () => {
            if (client === this.client) this.recover();
            else reject(new Error("It ended at once; the log has its last words."));
            return { action: lsp.CloseAction.DoNotRestart, message: "The server ended." };
          },
        },
      });
      client.start().then(() => resolve(client), reject);
    });
  }

  private recover(): void {
    this.client = undefined; // It cleans up after itself.
    const now = Date.now();
    this.crashes = [...this.crashes.filter((at) => now - at < CRASH_WINDOW_MILLISECONDS), now];
    void this.transition(() => {
      if (this.crashes.length < MAX_CRASHES) return this.start();
      throw new Error(`The LaneLens server ended ${MAX_CRASHES} times, and was not restarted.`);
    });
  }

  private reconfigure(method: string, params: object): void {
    this.running()
      .then((client) => client.sendNotification(method, params))
      .then(() => this.readVersions())
      .catch((error: unknown) => this.log.debug(messageOf(error)));
  }

  private readVersions(): void {
    this.ask("status", {}).then(
      (versions) => {
        if (this.state.name === "running") this.enter({ name: "running", versions });
      },
      (error: unknown) => this.log.warn(`No version from the server: ${messageOf(error)}`),
    );
  }
}
