/** The parts of the page around the picture. Text from the file is only ever set as text. */

import type { Choices, ToPage } from "../src/graph/messages";
import type { Picture } from "./picture";

function element<Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`The page has no ${id}`);
  return found;
}

export const canvas = element("canvas", HTMLElement);
export const search = element("search", HTMLInputElement);
const kind = element("kind", HTMLSelectElement);
const depth = element("depth", HTMLSelectElement);
const paths = element("paths", HTMLTextAreaElement);
const focusBar = element("focus-bar", HTMLElement);

export function onClick(id: string, listener: () => void): void {
  element(id, HTMLButtonElement).addEventListener("click", listener);
}

export function onChoice(choose: (choices: Choices) => void): void {
  kind.addEventListener("change", () => choose({ kind: kind.value }));
  depth.addEventListener("change", () => choose({ depth: Number(depth.value) }));
  paths.addEventListener("input", () => choose({ paths: paths.value }));
  onClick("unfocus", () => choose({ focus: "" }));
}

/** Empty text hides the element. */
export function say(id: "stale" | "progress" | "matches" | "title" | "focus", text: string): void {
  Object.assign(element(id, HTMLElement), { textContent: text, hidden: !text });
}

export function showControls({ kinds, choices, sliceOf }: ToPage & { type: "controls" }): void {
  // Replacing the options would close the list under the user's hand.
  if ([...kind.options].map(({ value }) => value).join() !== kinds.map(({ name }) => name).join()) {
    kind.replaceChildren(
      ...kinds.map(({ name, description }) =>
        Object.assign(new Option(name, name), { title: description }),
      ),
    );
  }
  kind.value = choices.kind ?? "";
  kind.title = kind.selectedOptions[0]?.title ?? "";
  say("focus", sliceOf);
  focusBar.hidden = !choices.focus;
  depth.value = String(choices.depth ?? 0);
  element("paths-bar", HTMLElement).hidden = choices.kind !== "threads";
  if (!paths.matches(":focus") || !document.hasFocus()) paths.value = choices.paths ?? "";
}

export function hideControls(): void {
  showControls({ type: "controls", kinds: [], choices: {}, sliceOf: "" });
  showCaption({ title: "", legend: [] }, false);
}

export function showCaption(
  { title, legend }: Pick<Picture, "title" | "legend">,
  isTruncated: boolean,
): void {
  say("title", title);
  element("truncated", HTMLElement).hidden = !isTruncated;
  element("legend", HTMLElement).replaceChildren(
    ...legend.map(({ fill, meaning }) => {
      const key = Object.assign(document.createElement("span"), { textContent: meaning });
      key.style.setProperty("--fill", fill);
      return key;
    }),
  );
}
