/**
 * The private Python environment that holds the bundled wheel.
 *
 * It is named after the wheel's digest, so an updated extension never runs an older server. It is
 * built under another name and renamed when whole, so neither a cancelled install nor a second
 * window can leave half of one. That works because it is run as `python -m`, without its scripts.
 */

import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { UserError } from "../errors";
import { IS_WINDOWS, run, type RunOptions } from "./programs";

const WHOLE = "server-";
const PARTIAL = "installing-";
const DAY = 24 * 60 * 60 * 1000;

// `-I` keeps the current folder, PYTHONPATH and the user's own packages off the import path.
const SERVER = ["-I", "-m", "lanelens_server"];

export interface Launch {
  command: string;
  args: string[];
}

function pythonIn(folder: string): string {
  return IS_WINDOWS ? join(folder, "Scripts", "python.exe") : join(folder, "bin", "python");
}

function entries(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 5 });
}

export class Environment {
  private readonly wheel: string;
  private readonly folder: string;

  constructor(
    private readonly storage: string,
    wheelFolder: string,
  ) {
    const name = entries(wheelFolder).find((each) => each.endsWith(".whl"));
    if (!name) throw new UserError("This build of the extension holds no server. Run make vsix.");
    this.wheel = join(wheelFolder, name);
    const digest = createHash("sha256").update(readFileSync(this.wheel)).digest("hex");
    this.folder = join(storage, WHOLE + digest.slice(0, 12));
  }

  /** `outdated` also covers an environment whose own Python has been removed. */
  get state(): "absent" | "outdated" | "ready" {
    if (existsSync(pythonIn(this.folder))) return "ready";
    return entries(this.storage).some((each) => each.startsWith(WHOLE)) ? "outdated" : "absent";
  }

  get launch(): Launch {
    return { command: pythonIn(this.folder), args: [...SERVER, "serve"] };
  }

  async install(python: string, options: RunOptions): Promise<void> {
    await mkdir(this.storage, { recursive: true });
    const isRepair = existsSync(this.folder);
    const partial = await mkdtemp(join(this.storage, PARTIAL));
    try {
      await run(python, ["-I", "-m", "venv", partial], options);
      const pip = ["-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check"];
      // Compiling every dependency ahead of its use would double the wait.
      await run(
        pythonIn(partial),
        [...pip, "--prefer-binary", "--no-compile", this.wheel],
        options,
      );
      await run(pythonIn(partial), [...SERVER, "--version"], options);
      if (isRepair) await remove(this.folder);
      await rename(partial, this.folder).catch((error: unknown) => {
        if (this.state !== "ready") throw error; // Otherwise another window was quicker.
      });
    } finally {
      await remove(partial);
    }
  }

  /** Windows that have not been reloaded since an update still use the old one, so wait a day. */
  async removeOthers(now = Date.now()): Promise<void> {
    const isOld = async (folder: string) => now - (await stat(folder)).mtimeMs > DAY;
    if (!(await isOld(this.folder))) return;
    for (const name of entries(this.storage)) {
      const folder = join(this.storage, name);
      const isOurs = name.startsWith(WHOLE) || name.startsWith(PARTIAL);
      if (isOurs && folder !== this.folder && (await isOld(folder))) await remove(folder);
    }
  }
}
