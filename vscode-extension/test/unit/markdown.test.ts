import assert from "node:assert/strict";
import { test } from "node:test";
import { describeComparisons, padTables } from "../../src/markdown";

test("verdicts list mismatches first, and names stay text", () => {
  const row = { scalar: "s", vector: "v", reason: "why", assumptions: [], witness: null };
  const { markdown } = describeComparisons([
    { ...row, verdict: "equivalent", assumptions: ["no aliasing"] },
    { ...row, verdict: "mismatch", vector: "<b>|\n![x](y)", reason: "lane 2\n  witness" },
  ]);
  assert.deepEqual(markdown.split("\n"), [
    String.raw`### Mismatch\: \@s → \@\<b\>\| \!\[x\]\(y\)`,
    "- lane 2",
    "- witness",
    "",
    String.raw`### Equivalent\: \@s → \@v`,
    "- why",
    "- assuming no aliasing",
  ]);
});

test("only the cells of a table are padded", () => {
  const text = "a | b\n\n| x | y |\n| :-- | :-- |\n| `a \\| b` | 1 |";
  const padded = "a | b\n\n| x&emsp; | y |\n| :-- | :-- |\n| `a \\| b`&emsp; | 1 |";
  assert.equal(padTables(text), padded);
});
