import assert from "node:assert/strict";
import { test } from "node:test";
import { chooseKind, parsePaths } from "../../src/graph/choices";
import { moved, nodesAt } from "../../src/graph/places";
import { laneNamer, trace } from "../../webview/trace";

const at = (line: number, character: number) => ({ line, character });
const range = (line: number, from: number, endLine: number, to: number) => ({
  start: at(line, from),
  end: at(endLine, to),
});

function traced(links: string, start: string): string[] {
  const all = links.split(" ").map((name) => {
    const [from = "", to = ""] = name.split(">");
    return { name, from, to };
  });
  return [...trace(all, start)].map(({ name }) => name).sort();
}

test("a lane's path goes up and down, but not sideways", () => {
  const links = "n0_0>n1_1 n0_1>n1_0 n1_1>n2_1 n3_1>n2_1 n0_0>n4_0";
  assert.deepEqual(traced(links, "n1_1"), ["n0_0>n1_1", "n1_1>n2_1"]);
});

test("a lane's path passes through scalars and whole vectors", () => {
  const links = "n0>n1 n1_0>n2 n1_1>n5 n2>n3_1 n3>n4 n3_0>n6";
  assert.deepEqual(traced(links, "n1_0"), ["n0>n1", "n1_0>n2", "n2>n3_1", "n3>n4"]);
});

test("a lane's path ends in a loop", () => {
  assert.deepEqual(traced("n0_0>n1_0 n1_0>n0_0", "n0_0"), ["n0_0>n1_0", "n1_0>n0_0"]);
});

test("cells of one node that have one focus are one lane", () => {
  const laneOf = laneNamer({
    n0: "%v",
    n0_0: "%v[0]",
    n0_1: "%v[1]",
    n0_2: "%v[0]",
    n1_0: "%v[0]",
  });
  assert.equal(laneOf("n0_0"), laneOf("n0_2"));
  assert.equal(new Set(["n0", "n0_0", "n0_1", "n0_7", "n1_0"].map(laneOf)).size, 5);
});

test("a position stays with its character through any edit", () => {
  const text = "ab\ncd\nef";
  const locate = (within: string, offset: number) => {
    const lines = within.slice(0, offset).split("\n");
    return at(lines.length - 1, lines.at(-1)?.length ?? 0);
  };
  for (let start = 0; start <= text.length; start++) {
    for (let end = start; end <= text.length; end++) {
      for (const typed of ["", "xy", "\n", "x\r\nyz"]) {
        const change = {
          range: { start: locate(text, start), end: locate(text, end) },
          text: typed,
        };
        const after = text.slice(0, start) + typed + text.slice(end);
        for (const letter of ["a", "b", "c", "d", "e", "f"].filter((each) =>
          after.includes(each),
        )) {
          const expected = locate(after, after.indexOf(letter));
          assert.deepEqual(moved(locate(text, text.indexOf(letter)), change), expected);
        }
      }
    }
  }
});

test("the cursor is on the smallest nodes of its line", () => {
  const nodes = new Map([
    ["block", range(0, 0, 5, 0)],
    ["a", range(1, 2, 1, 4)],
    ["copy of a", range(1, 2, 1, 4)],
    ["b", range(1, 10, 1, 12)],
    ["c", range(2, 2, 2, 4)],
  ]);
  assert.deepEqual(nodesAt(nodes, at(1, 3)), ["a", "copy of a"]);
  assert.deepEqual(nodesAt(nodes, at(2, 30)), ["c"]);
  assert.deepEqual(nodesAt(nodes, at(4, 0)), ["block"]);
  assert.deepEqual(nodesAt(nodes, at(9, 0)), []);
});

test("the wanted kind of graph is kept only where it applies", () => {
  assert.equal(chooseKind(["cfg", "ddg", "lanes"], "ddg"), "ddg");
  assert.equal(chooseKind(["cfg", "ddg", "lanes"], "tiles"), "lanes");
  assert.equal(chooseKind(["new"], undefined), "new");
});

test("paths may be written with spaces, commas, arrows and quotes", () => {
  assert.deepEqual(parsePaths('entry, %for.body->my-exit\n\n%"a, b" → 3\n'), [
    ["entry", "for.body", "my-exit"],
    ["a, b", "3"],
  ]);
  assert.equal(parsePaths(" \n"), undefined);
});
