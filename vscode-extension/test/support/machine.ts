/** The checkout and the programs around it. The tests run from the extension's folder. */

import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findPrograms } from "../../src/server/programs";

export const ROOT = resolve("..");
export const SCRIPTS = join(ROOT, ".venv", "bin");

/** Long enough for a busy machine. Only a failing test ever waits this long. */
export const PATIENCE = Number(process.env.LANELENS_PATIENCE ?? 120) * 1000;

export function temporaryFolder(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), "lanelens-")));
}

export function program(...names: string[]): string {
  const [found] = names.flatMap((name) => findPrograms(name));
  if (!found) throw new Error(`${names.join(" or ")} is not installed`);
  return found;
}

/** The reason to skip what needs these programs. In CI nothing is skipped. */
export function missing(...programs: (() => string)[]): string | false {
  try {
    for (const find of programs) find();
    return false;
  } catch (error) {
    if (process.env.CI) throw error;
    return (error as Error).message;
  }
}

/** Runs `check` until it stops throwing. */
export async function eventually<Result>(
  check: () => Result | Promise<Result>,
  patience = PATIENCE,
): Promise<Result> {
  const deadline = Date.now() + patience;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}
