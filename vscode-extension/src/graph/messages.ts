/** What the extension and the graph panel's page say to each other. */

export type Format = "svg" | "dot";

/** What the user has asked to see. */
export interface Choices {
  kind?: string;
  focus?: string;
  depth?: number;
  /** For `threads`: a line of block names for each thread. */
  paths?: string;
}

export interface Drawing {
  /** Drawings with the same key are versions of one picture, and share their zoom. */
  key: string;
  /** Node ids mean something only with this. */
  serial: number;
  dot: string;
  /** By node or lane id, the `focus` that selects it. */
  focus: Record<string, string>;
  truncated: boolean;
}

export type ToPage =
  | {
      type: "controls";
      kinds: { name: string; description: string }[];
      choices: Choices;
      sliceOf: string;
    }
  | { type: "draw"; drawing: Drawing }
  /** Says why the picture is out of date. Empty text takes that back. */
  | { type: "stale"; text: string }
  /** Takes the picture away, and says why. */
  | { type: "clear"; text: string }
  | { type: "cursor"; nodes: string[] }
  | { type: "export"; format: Format };

export type FromPage =
  | { type: "ready" }
  | { type: "choose"; choices: Choices }
  | { type: "reveal" | "slice"; serial: number; node: string; focus?: string }
  | { type: "save"; format: Format; content: string };
