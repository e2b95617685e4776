/** A laid-out graph in the page: its nodes, lanes and edges, and the marks on them. */

import { laneNamer, type Link, nodeOf, trace } from "./trace";

type Mark = "cursor" | "match" | "picked" | "lit" | "touched";

interface Edge extends Link {
  element: Element;
}

export interface LegendKey {
  fill: string;
  meaning: string;
}

export class Picture {
  readonly root: SVGGElement;
  readonly title: string;
  readonly legend: LegendKey[] = [];
  /** By id, a node's element or a lane's cells. */
  private readonly parts = new Map<string, SVGGElement[]>();
  private readonly laneOf: (id: string) => string;
  private readonly edges: Edge[] = [];

  constructor(svg: string, focus: Record<string, string>) {
    this.laneOf = laneNamer(focus);
    const parsed = new DOMParser().parseFromString(svg, "image/svg+xml");
    const root = parsed.querySelector<SVGGElement>("g.graph");
    if (!root) throw new Error("Graphviz wrote no picture");
    this.root = document.adoptNode(root);
    root.removeAttribute("transform");
    // The tooltips would show synthetic ids, and the links exist only to give lanes an element.
    for (const tooltip of root.querySelectorAll("title")) tooltip.remove();
    for (const link of root.querySelectorAll("a")) link.replaceWith(...link.childNodes);
    this.title = this.liftCaption();

    for (const part of root.querySelectorAll<SVGGElement>("g.node, g[id^=a_n]")) {
      const id = this.idOf(part);
      this.parts.set(id, [...(this.parts.get(id) ?? []), part]);
      if (part.id.startsWith("a_")) part.classList.add("lane");
    }
    for (const element of root.querySelectorAll("g.edge")) {
      const [, from, to] = /from-(\w+) to-(\w+)/.exec(element.classList.value) ?? [];
      if (from && to) this.edges.push({ from: this.laneOf(from), to: this.laneOf(to), element });
    }
    for (const cell of root.querySelectorAll<SVGElement>(".node polygon:not([fill=none])")) {
      cell.classList.add("cell");
      cell.style.setProperty("--fill", cell.getAttribute("fill"));
    }
  }

  /** Takes the title and the legend out, to be shown where zooming does not move them. */
  private liftCaption(): string {
    const title = [];
    for (const element of this.root.querySelectorAll(":scope > :not(g)")) {
      const fill = element.getAttribute("fill") ?? "";
      const key = this.legend.at(-1);
      if (element.tagName !== "text") {
        if (fill.startsWith("#")) this.legend.push({ fill, meaning: "" });
      } else if (key) key.meaning = `${key.meaning} ${element.textContent}`.trim();
      else title.push(element.textContent);
      element.remove();
    }
    return title.join(" ").replace(/ \(truncated[^)]*\)$/, "");
  }

  private idOf(part: Element): string {
    return this.laneOf(part.id.replace(/^a_/, ""));
  }

  node(id: string): SVGGElement | undefined {
    return this.parts.get(id)?.[0];
  }

  /** Where to open, the best first: on the fault if there is one, else on the cursor. */
  opening(cursor: string[]): SVGGElement[] {
    const underCursor = cursor.flatMap((id) => this.node(id) ?? []);
    // In `compare`, the vector side comes last.
    const faults = [...this.root.querySelectorAll<SVGGElement>("g.node.fault")].reverse();
    const onBoth = underCursor.filter((node) => faults.includes(node));
    if (faults.length > 0) return [...onBoth, ...faults];
    return underCursor.length > 0 ? underCursor : [this.node("n0") ?? this.root];
  }

  lanesOf(node: string): string[] {
    return [...this.parts.keys()].filter((id) => id !== node && nodeOf(id) === node);
  }

  /** The lane, or else the node, that holds an element. */
  idAt(target: EventTarget | null): string | undefined {
    const part = target instanceof Element ? target.closest("g.lane, g.node") : null;
    return part ? this.idOf(part) : undefined;
  }

  /** The nodes whose text holds `query`, from the top down. */
  find(query: string): string[] {
    const plain = (text: string) => text.replace(/\s+/g, " ").toLowerCase();
    const wanted = plain(query);
    return [...this.root.querySelectorAll<SVGGElement>("g.node")]
      .filter((node) => plain(node.textContent).includes(wanted))
      .map((node) => ({ id: node.id, box: node.getBBox() }))
      .sort((a, b) => Math.round(a.box.y - b.box.y) || a.box.x - b.box.x)
      .map(({ id }) => id);
  }

  mark(mark: Mark, ids: string[]): void {
    for (const element of this.root.querySelectorAll(`.${mark}`)) element.classList.remove(mark);
    for (const part of ids.flatMap((id) => this.parts.get(id) ?? [])) part.classList.add(mark);
  }

  /** Lights the whole path of a lane, and dims the rest. A node is only marked as picked. */
  pick(cell: string | undefined): void {
    const id = cell && this.laneOf(cell);
    const isLane = id !== undefined && id !== nodeOf(id);
    const path = isLane ? [...trace(this.edges, id)] : [];
    const ends = isLane ? [id, ...path.flatMap(({ from, to }) => [from, to])] : [];
    this.mark("picked", id ? [id] : []);
    this.mark("lit", ends);
    this.mark("touched", ends.map(nodeOf));
    for (const { element } of path) element.classList.add("lit");
    this.root.classList.toggle("tracing", isLane);
  }
}
