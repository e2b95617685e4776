/** Finds a Python that can hold the server. */

import { delimiter } from "node:path";
import { UserError } from "../errors";
import { findPrograms, IS_WINDOWS, run } from "./programs";

const OLDEST_MINOR = 11;
const NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const PROBE_MILLISECONDS = 60_000;
const PROBE = `
import sys
try:
    import ensurepip, venv
    print("python %d.%d venv" % sys.version_info[:2])
except ImportError:
    print("python %d.%d" % sys.version_info[:2])
`;

/** An application that macOS starts from the Dock may not have Homebrew on its PATH. */
function defaultSearchPath(): string {
  const homebrew = process.platform === "darwin" ? ["/opt/homebrew/bin", "/usr/local/bin"] : [];
  return [process.env.PATH, ...homebrew].join(delimiter);
}

/** Why this Python will not do, or undefined if it will. */
async function objection(python: string): Promise<string | undefined> {
  const signal = AbortSignal.timeout(PROBE_MILLISECONDS);
  const output = await run(python, ["-E", "-c", PROBE], { signal }).catch(() => "");
  const [, major, minor, venv] = /^python (\d+)\.(\d+)( venv)?$/m.exec(output) ?? [];
  if (!major || !minor) return `${python} does not run as Python`;
  if (Number(major) < 3 || Number(minor) < OLDEST_MINOR) {
    return `${python} is Python ${major}.${minor}`;
  }
  return venv
    ? undefined
    : `${python} cannot make environments (on Debian and Ubuntu, that takes python3-venv)`;
}

/** `chosen` is the setting's value. Throws a message that says what to do. */
export async function findPython(
  chosen: string,
  searchPath = defaultSearchPath(),
): Promise<string> {
  const objections = [];
  for (const name of chosen ? [chosen] : NAMES) {
    for (const python of findPrograms(name, searchPath)) {
      const reason = await objection(python);
      if (reason === undefined) return python;
      objections.push(reason);
    }
  }
  const reason = objections[0] ?? (chosen ? `${chosen} was not found` : "none is on PATH");
  const source = IS_WINDOWS ? "python.org" : "python.org or your package manager";
  throw new UserError(
    `LaneLens needs Python 3.${OLDEST_MINOR} or newer, but ${reason}. Install it from ${source}, ` +
      "or give its path in the setting lanelens.server.python.",
  );
}
