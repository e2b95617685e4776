/** Panning and zooming. Until the user does either, the picture adapts to the size of the panel. */

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 16;
const LARGEST_FIT = 1.35;
const LARGEST = 6;
/** The text of a node is then 10 pixels high. */
const READABLE = 0.91;
const DRAG_PIXELS = 4;

/** Whatever its type says, `getBBox` gives an `SVGRect`, which has no `left` or `top`. */
function boxOf(element: SVGGElement): DOMRect {
  return DOMRect.fromRect(element.getBBox());
}

function union(a: DOMRect, b: DOMRect): DOMRect {
  const [x, y] = [Math.min(a.left, b.left), Math.min(a.top, b.top)];
  return new DOMRect(x, y, Math.max(a.right, b.right) - x, Math.max(a.bottom, b.bottom) - y);
}

/** The centre nearest to `centre` at which a view of this size shows least beyond the picture. */
function within(centre: number, size: number, low: number, high: number): number {
  if (high - low <= size) return (low + high) / 2;
  return Math.min(high - size / 2, Math.max(low + size / 2, centre));
}

export class Viewport {
  private readonly layer = document.createElementNS(SVG, "g");
  private bounds = new DOMRect();
  private x = 0;
  private y = 0;
  private scale = 1;
  /** How the view was last set, unless the user has moved it since. */
  private arrange: (() => void) | undefined;

  constructor(private readonly canvas: HTMLElement) {
    const svg = document.createElementNS(SVG, "svg");
    this.layer.id = "layer";
    svg.append(this.layer);
    canvas.append(svg);
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.drag(event));
    new ResizeObserver(() => this.arrange?.()).observe(canvas);
  }

  /** A new picture opens at the first node of `start`, with as many of the others as fit. */
  show(picture: SVGGElement, keepView: boolean, start: SVGGElement[]): void {
    const before = this.bounds;
    this.layer.replaceChildren(picture);
    this.bounds = boxOf(picture);
    if (keepView && this.arrange === this.fit) this.fit();
    else if (!keepView || this.arrange) this.open(start.map(boxOf));
    // Graphviz counts from the bottom, so a picture that grows would push its top away.
    else this.pan(0, (before.y - this.bounds.y) * this.scale);
  }

  clear(): void {
    this.layer.replaceChildren();
    this.arrange = undefined;
  }

  readonly fit = (): void => {
    this.scale = this.fittingScale();
    this.centre(this.bounds);
    this.arrange = this.fit;
  };

  /** Like `fit`, but never too small to read. */
  private open(boxes: DOMRect[]): void {
    this.scale = Math.max(READABLE, this.fittingScale());
    const width = (this.canvas.clientWidth - 2 * MARGIN) / this.scale;
    const height = (this.canvas.clientHeight - 2 * MARGIN) / this.scale;
    const wanted = boxes.reduce((sofar, box) => {
      const both = union(sofar, box);
      return both.width <= width && both.height <= height ? both : sofar;
    });
    const { bounds } = this;
    const x = within(wanted.x + wanted.width / 2, width, bounds.left, bounds.right);
    const y = within(wanted.y + wanted.height / 2, height, bounds.top, bounds.bottom);
    this.centre(new DOMRect(x, y));
    this.arrange = () => this.open(boxes);
  }

  pan(dx: number, dy: number): void {
    this.x += dx;
    this.y += dy;
    this.arrange = undefined;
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
    const box = boxOf(node);
    const x = this.x + (box.x + box.width / 2) * this.scale;
    const y = this.y + (box.y + box.height / 2) * this.scale;
    const isVisible = x > 0 && y > 0 && x < this.canvas.clientWidth && y < this.canvas.clientHeight;
    if (toRead && this.scale < READABLE) this.scale = READABLE;
    else if (isVisible) return;
    // A new panel may not have its size yet, so the view must go on adapting.
    if (this.arrange && !toRead) this.open([box]);
    else this.centre(box);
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
