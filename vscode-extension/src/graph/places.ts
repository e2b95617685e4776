/** Where a picture's nodes are in the source. A picture outlives edits while the text is broken. */

import type { Position, Range } from "vscode-languageclient";

export interface Change {
  range: Range;
  text: string;
}

function compare(a: Position, b: Position): number {
  return a.line - b.line || a.character - b.character;
}

export function contains({ start, end }: Range, position: Position): boolean {
  return compare(start, position) <= 0 && compare(position, end) <= 0;
}

export function overlaps(a: Range, b: Range): boolean {
  return compare(a.start, b.end) < 0 && compare(b.start, a.end) < 0;
}

/** Where a position is after a change. One in the replaced text goes to its start. */
export function moved(position: Position, { range, text }: Change): Position {
  if (compare(position, range.start) < 0) return position;
  if (compare(position, range.end) < 0) return range.start;
  const lines = text.split("\n");
  const line = position.line + lines.length - 1 - (range.end.line - range.start.line);
  if (position.line > range.end.line) return { line, character: position.character };
  const inserted = (lines.at(-1)?.length ?? 0) + (lines.length > 1 ? 0 : range.start.character);
  return { line, character: inserted + position.character - range.end.character };
}

/** Where a range is after a change. Undefined if all of its text was replaced. */
export function surviving(range: Range, change: Change): Range | undefined {
  const { start, end } = range;
  const isReplaced = contains(change.range, start) && contains(change.range, end);
  return isReplaced ? undefined : { start: moved(start, change), end: moved(end, change) };
}

/**
 * The nodes that the cursor is on. A node's range may be only its name or a block's label, so a
 * node that starts on the cursor's line counts, and comes before a larger one around the cursor.
 */
export function nodesAt(nodes: Iterable<[string, Range]>, cursor: Position): string[] {
  const near = [...nodes].filter(
    ([, { start, end }]) => start.line <= cursor.line && cursor.line <= end.line,
  );
  const distance = (range: Range) =>
    2 * (range.end.line - range.start.line) + (contains(range, cursor) ? 0 : 1);
  const least = Math.min(...near.map(([, range]) => distance(range)));
  return near.filter(([, range]) => distance(range) === least).map(([id]) => id);
}
