/** Finding and running programs, on any system. Nothing here goes through a shell. */

import { spawn } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import * as path from "node:path";
import { createInterface } from "node:readline";

export const IS_WINDOWS = process.platform === "win32";

/**
 * Expands `~` and `${workspaceFolder}`, and resolves a relative path against the workspace.
 * Without a `folder`, whatever would lie in the workspace gives "".
 */
export function expandProgram(value: string, home: string, folder: string | undefined): string {
  const program = value
    .trim()
    .replace(/^~(?=[/\\])/, () => home)
    .replace(/^\$\{workspaceFolder\}/, ".");
  if (path.isAbsolute(program) || !/[/\\]/.test(program)) return program;
  return folder === undefined ? "" : path.resolve(folder, program);
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Every match for a path or a bare name. Relative entries of PATH could lead into a workspace. */
export function findPrograms(name: string, searchPath = process.env.PATH ?? ""): string[] {
  const folders = searchPath.split(path.delimiter).filter((each) => path.isAbsolute(each));
  const stems = path.isAbsolute(name) ? [name] : folders.map((each) => path.join(each, name));
  const suffix = IS_WINDOWS && !/\.exe$/i.test(name) ? ".exe" : "";
  return [...new Set(stems)].map((stem) => stem + suffix).filter(isProgram);
}

export interface RunOptions {
  signal?: AbortSignal;
  onLine?: (line: string) => void;
}

/** Gives the program's output. If it fails, the error's message is its last line. */
export function run(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, {
      cwd: path.dirname(program),
      signal: options.signal,
      stdio: ["ignore", "pipe", "pipe"],
      windowsHide: true,
    });
    const lines: string[] = [];
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => {
        if (!line.trim()) return;
        lines.push(line);
        options.onLine?.(line);
      });
    }
    child.on("error", reject);
    child.on("close", (status) => {
      if (status === 0) resolve(lines.join("\n"));
      else reject(new Error(lines.at(-1) ?? `${program} failed`));
    });
  });
}
