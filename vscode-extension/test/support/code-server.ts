/** A real VS Code with the built .vsix: code-server on 127.0.0.1, seen through Chromium. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { type Browser, chromium } from "playwright-core";
import { findPrograms } from "../../src/server/programs";
import { eventually, missing, PATIENCE, program, ROOT, SCRIPTS, temporaryFolder } from "./machine";
import { DISCARD, Workbench } from "./workbench";

const findCodeServer = () => realpathSync(program("code-server"));
const findChromium = () => program("chromium", "chromium-browser", "google-chrome");

export const skip = missing(findCodeServer, findChromium);

const QUIET_SETTINGS = {
  "telemetry.telemetryLevel": "off",
  "git.enabled": false,
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  "workbench.editor.useModal": "off",
  "workbench.enableExperiments": false,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "editor.acceptSuggestionOnEnter": "off",
  "editor.autoClosingBrackets": "never",
  "editor.autoClosingQuotes": "never",
  "editor.autoSurround": "never",
  "editor.inlayHints.enabled": "off", // They would read as part of a line's text.
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "editor.stickyScroll.enabled": false,
  "editor.suggestOnTriggerCharacters": false,
};

export interface Profile {
  /** Copied, so that the tests can change it. */
  workspace: string;
  settings?: object;
  /** A remote window, as this is, takes the paths of programs only from the machine's settings. */
  machine?: object;
  /** A folder of extensions to have beside ours. */
  extensions?: string;
  hasServerOnPath?: boolean;
  isTrusted?: boolean;
  window?: { width: number; height: number; scale?: number };
}

export class CodeServer {
  private readonly home = temporaryFolder();
  readonly folder = join(this.home, "kernels");
  readonly data = join(this.home, "data");
  private readonly extensions = join(this.home, "extensions");
  private process: ChildProcess | undefined;
  private browser: Browser | undefined;

  constructor(private readonly profile: Profile) {
    cpSync(profile.workspace, this.folder, { recursive: true });
    if (profile.extensions) cpSync(profile.extensions, this.extensions, { recursive: true });
    const user = { ...QUIET_SETTINGS, ...profile.settings };
    for (const [name, settings] of Object.entries({ User: user, Machine: profile.machine ?? {} })) {
      mkdirSync(join(this.data, name), { recursive: true });
      writeFileSync(join(this.data, name, "settings.json"), JSON.stringify(settings));
    }
    writeFileSync(join(this.data, "User", "keybindings.json"), JSON.stringify([DISCARD]));
  }

  async start(): Promise<Workbench> {
    const [url, browser] = await Promise.all([this.serve(), this.launchBrowser()]);
    const { scale = 1, ...viewport } = this.profile.window ?? { width: 1280, height: 720 };
    const page = await browser.newPage({ viewport, deviceScaleFactor: scale });
    page.setDefaultTimeout(PATIENCE);
    await page.goto(`${url}?folder=${encodeURIComponent(this.folder)}`);
    await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor();
    return new Workbench(page);
  }

  /** What the extension has written to its output channel. */
  log(): string {
    const logs = join(this.data, "logs");
    return readdirSync(logs, { recursive: true, encoding: "utf8" })
      .filter((name) => name.endsWith("LaneLens.log"))
      .sort()
      .map((name) => readFileSync(join(logs, name), "utf8"))
      .join("");
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    this.kill();
    await rm(this.home, { recursive: true, force: true, maxRetries: 10 });
  }

  /** The group holds the extension host and the language server too. */
  private kill(): void {
    if (this.process?.pid && this.process.exitCode === null)
      process.kill(-this.process.pid, "SIGKILL");
    this.process = undefined;
  }

  private async launchBrowser(): Promise<Browser> {
    return (this.browser = await chromium.launch({
      executablePath: findChromium(),
      timeout: PATIENCE,
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    }));
  }

  private async serve(): Promise<string> {
    const codeServer = findCodeServer();
    const { hasServerOnPath = true, isTrusted = true } = this.profile;
    const others = (process.env.PATH ?? "")
      .split(delimiter)
      .filter((folder) => findPrograms("lanelens", folder).length === 0);
    const env = {
      ...process.env,
      // conda-forge's code-server needs the Node that lies beside it.
      PATH: [dirname(codeServer), ...(hasServerOnPath ? [SCRIPTS] : []), ...others].join(delimiter),
      VSCODE_CLI: "1", // Keeps a login shell from replacing that PATH.
      EXTENSIONS_GALLERY: "{}",
      XDG_DATA_HOME: this.home,
      PORT: undefined,
    };
    const folders = [
      `--config=${join(this.home, "config.yaml")}`,
      `--user-data-dir=${this.data}`,
      ...["--extensions-dir", this.extensions],
    ];
    cpSync(join(ROOT, "dist", "lanelens.vsix"), join(this.home, "lanelens.vsix"));
    const install = ["--install-extension", join(this.home, "lanelens.vsix")];
    await promisify(execFile)(codeServer, [...folders, ...install], { env });

    const flags = [
      "--bind-addr=127.0.0.1:0",
      "--auth=none",
      "--disable-telemetry",
      "--disable-update-check",
      "--disable-proxy",
      ...(isTrusted ? ["--disable-workspace-trust"] : []),
    ];
    const child = spawn(codeServer, [...folders, ...flags], { env, detached: true });
    this.process = child;
    process.once("exit", () => this.kill());
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => (output += String(chunk)));
    }
    return eventually(() => {
      const url = /listening on (http:\/\/127\.0\.0\.1:\d+\/)/.exec(output)?.[1];
      if (!url) throw new Error(`code-server did not start:\n${output}`);
      return url;
    });
  }
}
