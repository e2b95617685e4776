/** The picture in the panel, as far as it concerns the text. Its places move with each edit. */

import type * as vscode from "vscode";
import type { Position, Range } from "vscode-languageclient";
import type { Graph, GraphKinds } from "../protocol";
import { type Change, contains, moved, nodesAt, overlaps, surviving } from "./places";

const LABEL = /^\s*([-\w$.]+|"[^"]*"):/;

export class Shown {
  private readonly version: number;
  private readonly isGood: boolean;
  /** The function that the cursor was in. */
  readonly function: string;
  /** Undefined once its text is deleted or pasted over. */
  range: Range | undefined;
  /** A node that stands for several instructions is here several times. */
  private nodes: [string, Range][];

  constructor(
    readonly document: vscode.TextDocument,
    readonly kind: string,
    offer: GraphKinds,
    graph: Graph,
    /** The function that it was drawn for. A `compare` picture also serves that one's twin. */
    readonly subject: { name: string; start: Position },
  ) {
    this.version = graph.version;
    this.isGood = !offer.hasErrors;
    this.function = offer.function;
    this.range = offer.range;
    const more = Object.entries(graph.moreRanges ?? {}).flatMap(([id, ranges]) =>
      ranges.map((range): [string, Range] => [id, range]),
    );
    this.nodes = [...Object.entries(graph.nodes), ...more];
  }

  edit(change: Change): void {
    this.range &&= surviving(this.range, change);
    this.subject.start = moved(this.subject.start, change);
    this.nodes = this.nodes.flatMap(([id, before]): [string, Range][] => {
      const range = surviving(before, change);
      return range ? [[id, range]] : [];
    });
  }

  /** Whether an edit has broken the function, so that this says more than a new picture would. */
  outlasts(offer: GraphKinds | undefined, isAskedFor: boolean): boolean {
    if (!this.range || !this.isGood || this.version === this.document.version) return false;
    return !offer || (offer.hasErrors && overlaps(this.range, offer.range) && !isAskedFor);
  }

  holds(position: Position): boolean {
    return this.range !== undefined && contains(this.range, position);
  }

  hasNodeIn(range: Range): boolean {
    return this.nodes.some(([, each]) => overlaps(each, range));
  }

  rangeOf(node: string): Range | undefined {
    return this.nodes.find(([id]) => id === node)?.[1];
  }

  /** A line that has no node of its own belongs to its block's, if the picture has blocks. */
  nodesUnder(cursor: Position): string[] {
    const own = nodesAt(this.nodes, cursor);
    if (own.length > 0 || !this.range || !this.holds(cursor)) return own;
    for (let line = cursor.line; line > this.range.start.line; line--) {
      const isLabel = LABEL.test(this.document.lineAt(line).text);
      if (isLabel) return nodesAt(this.nodes, { line, character: 0 });
    }
    return [];
  }
}
