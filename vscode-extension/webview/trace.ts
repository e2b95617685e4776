/** Follows a lane through a graph. An id is a node's, such as `n3`, or a lane's, such as `n3_1`. */

export interface Link {
  from: string;
  to: string;
}

export function nodeOf(id: string): string {
  return id.replace(/_\d+$/, "");
}

/** A lane may be several cells of its node, which share a `focus`. One of them stands for all. */
export function laneNamer(focus: Record<string, string>): (id: string) => string {
  const key = (id: string) => `${nodeOf(id)} ${focus[id] ?? id}`;
  const lanes = Object.keys(focus).filter((id) => id !== nodeOf(id));
  const chosen = new Map(lanes.map((id) => [key(id), id]));
  return (id) => (id === nodeOf(id) ? id : (chosen.get(key(id)) ?? id));
}

/**
 * The links that lead to `start` and those that lead on from it. A link that ends at a whole node
 * concerns each of its lanes; one that ends at a lane does not concern the lanes beside it.
 */
export function trace<Each extends Link>(links: readonly Each[], start: string): Set<Each> {
  const found = new Set<Each>();
  for (const [near, far] of [
    ["from", "to"],
    ["to", "from"],
  ] as const) {
    const byNode = new Map<string, Each[]>();
    for (const link of links) {
      const node = nodeOf(link[near]);
      const known = byNode.get(node);
      if (known) known.push(link);
      else byNode.set(node, [link]);
    }
    const reached = new Set([start]);
    for (const id of reached) {
      const node = nodeOf(id);
      for (const link of byNode.get(node) ?? []) {
        if (id !== node && link[near] !== id && link[near] !== node) continue;
        found.add(link);
        reached.add(link[far]);
      }
    }
  }
  return found;
}
