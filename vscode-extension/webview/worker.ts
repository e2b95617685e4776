/** Runs Graphviz, off the page's thread. */

import { instance } from "@viz-js/viz";

export type LayoutResult = { svg: string } | { error: string };

const graphviz = instance();

async function layOut(dot: string): Promise<LayoutResult> {
  try {
    return { svg: (await graphviz).renderString(dot, { format: "svg" }) };
  } catch (error) {
    return { error: error instanceof Error ? error.message : String(error) };
  }
}

addEventListener("message", ({ data }: MessageEvent<string>) => {
  void layOut(data).then((result) => postMessage(result));
});
