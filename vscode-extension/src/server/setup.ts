/** Decides which server runs: the setting's, the one on PATH, or the private one. */

import * as vscode from "vscode";
import { messageOf, UserError } from "../errors";
import { programSetting } from "../settings";
import { Environment, type Launch } from "./environment";
import { findPrograms } from "./programs";
import { findPython } from "./python";

export class Setup {
  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  private environment(): Environment {
    const wheels = this.context.asAbsolutePath("dist/wheel");
    return new Environment(this.context.globalStorageUri.fsPath, wheels);
  }

  /** The user's own server, which comes before the private one. */
  findOwn(): string | undefined {
    const chosen = programSetting("server.path");
    const [found] = findPrograms(chosen || "lanelens");
    if (chosen && !found) {
      throw new UserError(
        `The setting lanelens.server.path names ${chosen}, which is not a program. ` +
          "Correct it, or clear it to use the bundled server.",
      );
    }
    return found;
  }

  /** Undefined if there is no server, and the user has never agreed to install one. */
  async find(): Promise<Launch | undefined> {
    const own = this.findOwn();
    if (own) return { command: own, args: ["serve"] };
    const environment = this.environment();
    if (environment.state === "absent") return undefined;
    if (environment.state === "outdated") await this.install("Updating");
    environment.removeOthers().catch((error: unknown) => this.log.warn(messageOf(error)));
    return environment.launch;
  }

  async install(verb: "Installing" | "Updating"): Promise<void> {
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: `${verb} the LaneLens server`,
      cancellable: true,
    };
    await vscode.window.withProgress(options, async (progress, token) => {
      const abort = new AbortController();
      token.onCancellationRequested(() => abort.abort());
      progress.report({ message: "looking for Python" });
      const python = await findPython(programSetting("server.python"));
      progress.report({ message: "making its environment" });
      const onLine = (line: string) => {
        this.log.info(line);
        const fetched = /^Collecting ([-\w]+)/.exec(line)?.[1];
        if (fetched) progress.report({ message: `fetching ${fetched}` });
        if (line.startsWith("Installing collected")) progress.report({ message: "unpacking" });
      };
      try {
        await this.environment().install(python, { signal: abort.signal, onLine });
      } catch (error) {
        if (token.isCancellationRequested) throw new vscode.CancellationError();
        throw new UserError(
          "The LaneLens server could not be installed. It needs pip to reach a package index, " +
            `for llvmlite, Z3 and a few others. ${messageOf(error)}`,
        );
      }
    });
  }
}
