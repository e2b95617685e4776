/** The graph panel's page: it draws what the extension sends, and handles the mouse and the keys. */

import type { Choices, Drawing, Format, FromPage, ToPage } from "../src/graph/messages";
import {
  canvas,
  hideControls,
  onChoice,
  onClick,
  say,
  search,
  showCaption,
  showControls,
} from "./controls";
import { Layout } from "./layout";
import { Picture } from "./picture";
import { nodeOf } from "./trace";
import { Viewport } from "./viewport";

declare function acquireVsCodeApi(): {
  postMessage(message: FromPage): void;
  setState(state: Choices): void;
};

const ZOOM_STEP = 1.25;
const PAN_PIXELS = 60;

const extension = acquireVsCodeApi();
const layout = new Layout();
const viewport = new Viewport(canvas);

let latest: Drawing | undefined;
let shown: { drawing: Drawing; svg: string; picture: Picture } | undefined;
let cursor: string[] = [];
let picked: string | undefined;

function setStale(text: string): void {
  say("stale", text);
  canvas.classList.toggle("stale", text !== "");
}

function draw(drawing: Drawing): void {
  latest = drawing;
  setStale("");
  if (shown?.drawing.dot === drawing.dot && shown.drawing.key === drawing.key) {
    layout.cancel();
    say("progress", "");
    return;
  }
  say("progress", "Laying out…");
  layout.start(drawing.dot, (result) => {
    say("progress", "");
    if ("error" in result) setStale(`Graphviz could not lay this graph out: ${result.error}`);
    else present(drawing, result.svg);
  });
}

function clear(text: string): void {
  layout.cancel();
  latest = shown = picked = undefined;
  viewport.clear();
  hideControls();
  say("progress", "");
  setStale(text);
}

function present(drawing: Drawing, svg: string): void {
  const picture = new Picture(svg, drawing.focus);
  const isRedraw = shown?.drawing.key === drawing.key;
  // Ids change with the text, but what a lane is called does not.
  const name = isRedraw && picked ? shown?.drawing.focus[picked] : undefined;
  shown = { drawing, svg, picture };
  showCaption(picture, drawing.truncated);
  viewport.show(picture.root, isRedraw, picture.opening(cursor));
  picked = name && Object.keys(drawing.focus).find((id) => drawing.focus[id] === name);
  picture.pick(picked);
  picture.mark("cursor", cursor);
  markMatches();
}

/** While a layout runs, the extension's ids are already those of the next picture. */
function isCurrent(): boolean {
  return shown?.drawing.dot === latest?.dot;
}

function moveCursor(nodes: string[]): void {
  const hasMoved = nodes.join() !== cursor.join();
  cursor = nodes;
  if (!shown || !isCurrent()) return;
  shown.picture.mark("cursor", nodes);
  const isPicked = picked !== undefined && nodes.includes(nodeOf(picked));
  const first = nodes[0] && shown.picture.node(nodes[0]);
  if (first && hasMoved && !isPicked) viewport.reveal(first);
}

function tell(type: "reveal" | "slice", id: string, focus?: string): void {
  if (latest && isCurrent())
    extension.postMessage({ type, serial: latest.serial, node: nodeOf(id), focus });
}

function pick(id: string | undefined): void {
  picked = id;
  shown?.picture.pick(id);
  if (id) tell("reveal", id);
}

function focusOn(id: string | undefined): void {
  const focus = id && (shown?.drawing.focus[id] ?? shown?.drawing.focus[nodeOf(id)]);
  if (focus) tell("slice", id, focus);
}

function markMatches(): void {
  const matches = (search.value && shown?.picture.find(search.value)) || [];
  const place = matches.indexOf(picked ?? "") + 1;
  shown?.picture.mark("match", matches);
  const count = place > 0 ? `${place} of ${matches.length}` : `${matches.length} found`;
  say("matches", search.value && count);
}

/** Picks the next or the previous node among the matches, which without a query are all nodes. */
function step(direction: 1 | -1): void {
  const nodes = shown?.picture.find(search.value) ?? [];
  const from = nodes.indexOf(nodeOf(picked ?? ""));
  const id = nodes.at(from < 0 ? Math.min(0, direction) : (from + direction) % nodes.length);
  const node = id && shown?.picture.node(id);
  if (!node) return;
  pick(id);
  viewport.reveal(node, true);
  markMatches();
}

/** Picks the next lane of the picked node, and after the last the node itself. */
function stepLane(): void {
  if (!picked || !shown) return;
  const lanes = shown.picture.lanesOf(nodeOf(picked));
  pick(lanes[lanes.indexOf(picked) + 1] ?? nodeOf(picked));
}

function save(format: Format): void {
  const content = format === "svg" ? shown?.svg : latest?.dot;
  if (content) extension.postMessage({ type: "save", format, content });
}

/** Undoes one thing at a time: the search, then the pick, then the focus. */
function escape(): void {
  if (search.value) search.value = "";
  else if (picked) pick(undefined);
  else extension.postMessage({ type: "choose", choices: { focus: "" } });
  markMatches();
  canvas.focus();
}

const KEYS: Partial<Record<string, () => void>> = {
  ArrowLeft: () => viewport.pan(PAN_PIXELS, 0),
  ArrowRight: () => viewport.pan(-PAN_PIXELS, 0),
  ArrowUp: () => viewport.pan(0, PAN_PIXELS),
  ArrowDown: () => viewport.pan(0, -PAN_PIXELS),
  "+": () => viewport.zoom(ZOOM_STEP),
  "=": () => viewport.zoom(ZOOM_STEP),
  "-": () => viewport.zoom(1 / ZOOM_STEP),
  "0": () => viewport.fit(),
  "/": () => search.select(),
  n: () => step(1),
  p: () => step(-1),
  l: stepLane,
  Enter: () => focusOn(picked),
  Escape: escape,
};

function actionFor({ key, target, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent) {
  if (ctrlKey || metaKey) return key === "f" ? KEYS["/"] : undefined;
  if (altKey || target instanceof HTMLTextAreaElement) return undefined;
  if (target instanceof HTMLSelectElement) return undefined;
  if (target instanceof HTMLButtonElement && key === "Enter") return undefined;
  if (target !== search || key === "Escape") return KEYS[key];
  return key === "Enter" ? () => step(shiftKey ? -1 : 1) : undefined;
}

document.addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
canvas.addEventListener("click", ({ target }) => pick(shown?.picture.idAt(target)));
canvas.addEventListener("dblclick", ({ target }) => focusOn(shown?.picture.idAt(target)));
search.addEventListener("input", markMatches);
onChoice((choices) => extension.postMessage({ type: "choose", choices }));
onClick("zoom-in", () => viewport.zoom(ZOOM_STEP));
onClick("zoom-out", () => viewport.zoom(1 / ZOOM_STEP));
onClick("fit", () => viewport.fit());
onClick("export-svg", () => save("svg"));
onClick("export-dot", () => save("dot"));

addEventListener("message", ({ data: message }: MessageEvent<ToPage>) => {
  switch (message.type) {
    case "controls":
      showControls(message);
      extension.setState({ kind: message.choices.kind });
      break;
    case "draw":
      draw(message.drawing);
      break;
    case "stale":
      setStale(message.text);
      break;
    case "clear":
      clear(message.text);
      break;
    case "cursor":
      moveCursor(message.nodes);
      break;
    case "export":
      save(message.format);
  }
});
extension.postMessage({ type: "ready" });
