import type { LayoutResult } from "./worker";

declare const WORKER_SOURCE: string;

/** Lays out one graph at a time. A newer graph ends the work on an older one. */
export class Layout {
  private readonly source = URL.createObjectURL(
    new Blob([WORKER_SOURCE], { type: "text/javascript" }),
  );
  private worker: Worker | undefined = new Worker(this.source);
  private isBusy = false;

  /** `done` is not called if another graph, or `cancel`, comes first. */
  start(dot: string, done: (result: LayoutResult) => void): void {
    this.cancel();
    const worker = (this.worker ??= new Worker(this.source));
    const finish = (result: LayoutResult) => {
      if (worker !== this.worker) return;
      if ("error" in result) this.cancel(); // Graphviz's memory cannot be trusted after a failure.
      this.isBusy = false;
      done(result);
    };
    worker.onmessage = ({ data }: MessageEvent<LayoutResult>) => finish(data);
    worker.onerror = ({ message }) => finish({ error: message });
    this.isBusy = true;
    worker.postMessage(dot);
  }

  cancel(): void {
    if (!this.isBusy) return;
    this.worker?.terminate();
    this.worker = undefined;
    this.isBusy = false;
  }
}
