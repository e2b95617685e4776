import * as vscode from "vscode";
import { currentEditor, nearestDefinition } from "../documents";
import { UserError } from "../errors";
import type { Place } from "../protocol";
import { isRefusal, type Server } from "../server/server";

/** A position inside the function that a command is about. */
export interface Target {
  document: vscode.TextDocument;
  position: vscode.Position;
}

export function placeOf({
  document,
  position,
}: {
  document: vscode.TextDocument;
  position: Place["position"];
}): Place {
  const { line, character } = position;
  return { uri: document.uri.toString(), position: { line, character } };
}

/** A code lens passes a place. A menu passes a URI, and the palette nothing: they mean the cursor. */
export async function findTarget(server: Server, given?: Partial<Place>): Promise<Target> {
  if (given?.uri && given.position) {
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(given.uri));
    const { line, character } = given.position;
    return { document, position: new vscode.Position(line, character) };
  }
  const { document, selection } = currentEditor();
  const cursor = { document, position: selection.active };
  try {
    await server.ask("graphKinds", placeOf(cursor));
    return cursor;
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  const position = nearestDefinition(document, selection.active);
  if (!position) throw new UserError("This file defines no function.");
  return { document, position };
}
