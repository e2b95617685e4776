import { homedir } from "node:os";
import * as vscode from "vscode";
import { expandProgram } from "./server/programs";

type ProgramSetting = "server.path" | "server.python" | "llvm.assembler";

const SERVER_TABLES = ["target", "llvm", "compare", "phi"];

/** The program that a setting names, or "". An untrusted workspace has no say in it. */
export function programSetting(key: ProgramSetting): string {
  const { isTrusted, workspaceFolders } = vscode.workspace;
  const layers = vscode.workspace.getConfiguration("lanelens").inspect(key);
  const value = (isTrusted ? layers?.workspaceValue : undefined) ?? layers?.globalValue;
  const folder = isTrusted ? workspaceFolders?.[0]?.uri.fsPath : undefined;
  return typeof value === "string" ? expandProgram(value, homedir(), folder) : "";
}

/** Only what the user has set: a default that we sent would override `lanelens.toml`. */
export function serverSettings(): Record<string, object> {
  const settings = vscode.workspace.getConfiguration("lanelens");
  const chosen = (key: string) => {
    const layers = settings.inspect(key);
    const value = layers?.workspaceValue ?? layers?.globalValue ?? null;
    return key === "llvm.assembler" ? programSetting(key) || null : value;
  };
  const table = (name: string) =>
    Object.fromEntries(
      Object.keys(settings.get(name, {})).map((key) => [key, chosen(`${name}.${key}`)]),
    );
  return {
    ...Object.fromEntries(SERVER_TABLES.map((name) => [name, table(name)])),
    rules: settings.get("rules", {}),
  };
}
