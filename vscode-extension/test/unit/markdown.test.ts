import assert from "node:assert/strict";
import { test } from "node:test";
import { describeComparisons } from "../../src/commands/markdown";

test("verdicts list mismatches first, and names stay text", () => {
  const row = { scalar: "s", vector: "v", reason: "why", assumptions: [], witness: null };
  const { markdown } = describeComparisons([
    { ...row, verdict: "equivalent", assumptions: ["no aliasing"] },
    { ...row, verdict: "mismatch", vector: "<b>|\n![x](y)" },
  ]);
  assert.deepEqual(markdown.split("\n").slice(2), [
    String.raw`| Mismatch | \@s | \@\<b\>\| \!\[x\]\(y\) | why |`,
    String.raw`| Equivalent | \@s | \@v | why \(assuming\: no aliasing\) |`,
  ]);
});
