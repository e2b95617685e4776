/** The server's commands, as docs/protocol.md gives them. */

import type { Location, Position, Range, WorkspaceEdit } from "vscode-languageclient";

export const LANGUAGES = ["llvm", "llvm-ir"];
export const SCHEMES = ["file", "untitled"];

/** The error code of a request that cannot be met. Its message is meant for the user. */
export const REQUEST_FAILED = -32803;

export interface Place {
  uri: string;
  position: Position;
}

export interface GraphKind {
  name: string;
  description: string;
}

export interface GraphKinds {
  function: string;
  range: Range;
  hasErrors: boolean;
  kinds: GraphKind[];
}

export interface GraphOptions {
  focus?: string;
  focusPosition?: Position;
  depth?: number;
  paths?: string[][];
}

export interface Graph {
  dot: string;
  nodes: Record<string, Range>;
  moreRanges?: Record<string, Range[]>;
  focus: Record<string, string>;
  function: string;
  version: number;
  truncated: boolean;
  paths: string[][];
}

export interface Comparison {
  scalar: string;
  vector: string;
  verdict: "equivalent" | "mismatch" | "unknown";
  reason: string;
  assumptions: string[];
  witness: object | null;
}

export interface Change extends Comparison {
  pass: string;
  location: Location;
  changed: Location[];
  before: string;
  after: string;
}

export interface Report {
  title: string;
  markdown: string;
  text: string;
  version: number;
  edit?: WorkspaceEdit | null;
}

export interface Versions {
  version: string;
  llvm: string | null;
}

export type ReportName = "tiles" | "registers" | "scalarize";

/** What each command takes, and what it returns. */
export interface Commands extends Record<ReportName, [Place & { cpu?: string }, Report]> {
  graph: [Place & GraphOptions & { kind: string }, Graph];
  graphKinds: [Place | { uri: string; function: string }, GraphKinds];
  pair: [{ uri: string; scalar: string | null }, null];
  compare: [{ uri: string }, Comparison[]];
  validate: [{ uri: string; flags?: string }, { summary: string; rows: Change[] } | null];
  runPass: [{ uri: string; passes: string }, { uri: string }];
  source: [Place, Location];
  status: [object, Versions];
}
