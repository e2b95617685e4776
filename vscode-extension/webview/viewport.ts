/** Panning and zooming. Until the user does either, the picture is kept fitted to the panel. */

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 16;
const LARGEST_FIT = 1.35;
const LARGEST = 6;
const READABLE = 0.8;
const ILLEGIBLE = 0.3;
const DRAG_PIXELS = 4;

export class Viewport {
  private readonly layer = document.createElementNS(SVG, "g");
  private bounds = new DOMRect();
  private x = 0;
  private y = 0;
  private scale = 1;
  private isFitted = true;

  constructor(private readonly canvas: HTMLElement) {
    const svg = document.createElementNS(SVG, "svg");
    this.layer.id = "layer";
    svg.append(this.layer);
    canvas.append(svg);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.drag(event));
    new ResizeObserver(() => {
      if (this.isFitted) this.fit();
    }).observe(canvas);
  }

  /** A new picture that is too large to read when fitted opens at the node `start`. */
  show(picture: SVGGElement, keepView: boolean, start: SVGGElement | undefined): void {
    const before = this.bounds;
    this.layer.replaceChildren(picture);
    this.bounds = picture.getBBox();
    if (this.isFitted || !keepView) this.fit();
    // Graphviz counts from the bottom, so a picture that grows would push its top away.
    else this.pan(0, (before.y - this.bounds.y) * this.scale);
    if (!keepView && start && this.scale < ILLEGIBLE) this.reveal(start, true);
  }

  fit(): void {
    this.scale = this.fittingScale();
    this.centre(this.bounds);
    this.isFitted = true;
  }

  pan(dx: number, dy: number): void {
    this.x += dx;
    this.y += dy;
    this.isFitted = false;
    this.layer.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  /** The point (x, y) of the canvas stays where it is. */
  zoom(factor: number, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2): void {
    const scale = Math.min(LARGEST, Math.max(this.fittingScale() / 2, this.scale * factor));
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
  }

  /** Brings a node into view. With `toRead`, also zooms in until its text is legible. */
  reveal(node: SVGGElement, toRead = false): void {
    const box = node.getBBox();
    const x = this.x + (box.x + box.width / 2) * this.scale;
    const y = this.y + (box.y + box.height / 2) * this.scale;
    const isVisible = x > 0 && y > 0 && x < this.canvas.clientWidth && y < this.canvas.clientHeight;
    if (toRead && this.scale < READABLE) this.scale = READABLE;
    else if (isVisible) return;
    this.centre(box);
  }

  private fittingScale(): number {
    const room = (pixels: number) => Math.max(1, pixels - 2 * MARGIN);
    const across = room(this.canvas.clientWidth) / this.bounds.width;
    return Math.min(LARGEST_FIT, across, room(this.canvas.clientHeight) / this.bounds.height);
  }

  private centre({ x, y, width, height }: DOMRect): void {
    this.pan(
      this.canvas.clientWidth / 2 - (x + width / 2) * this.scale - this.x,
      this.canvas.clientHeight / 2 - (y + height / 2) * this.scale - this.y,
    );
  }

  /** The wheel scrolls. With Ctrl or Cmd it zooms, and a pinch arrives in that form. */
  private wheel(event: WheelEvent): void {
    event.preventDefault();
    const { deltaX, deltaY } = event;
    if (event.ctrlKey || event.metaKey) {
      const { left, top } = this.canvas.getBoundingClientRect();
      const factor = Math.exp(-Math.max(-25, Math.min(25, deltaY)) / 100);
      this.zoom(factor, event.clientX - left, event.clientY - top);
    } else if (event.shiftKey && deltaX === 0) this.pan(-deltaY, 0);
    else this.pan(-deltaX, -deltaY);
  }

  private drag(down: PointerEvent): void {
    if (down.button > 1) return;
    const dragging = new AbortController();
    const { signal } = dragging;
    let last = down;
    const move = (event: PointerEvent) => {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (last === down && Math.hypot(dx, dy) < DRAG_PIXELS) return;
      this.canvas.setPointerCapture(down.pointerId);
      this.pan(dx, dy);
      last = event;
    };
    const end = () => {
      dragging.abort();
      if (last === down) return;
      // The click that ends a drag must not pick anything.
      const swallow = (click: Event) => click.stopPropagation();
      addEventListener("click", swallow, { capture: true, signal: AbortSignal.timeout(0) });
    };
    addEventListener("pointermove", move, { signal });
    addEventListener("pointerup", end, { signal });
    addEventListener("pointercancel", end, { signal });
  }
}
