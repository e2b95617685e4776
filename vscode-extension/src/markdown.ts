import type { Comparison } from "./protocol";

/** Text from a file must stay text: no link, image, tag or table cell may come of it. */
export function escapeMarkdown(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

const VERDICTS = { mismatch: "Mismatch", unknown: "Not proved", equivalent: "Equivalent" };

/** The verdicts, mismatches first, as Markdown and as plain text. */
export function describeComparisons(rows: Comparison[]): { markdown: string; text: string } {
  const order = Object.keys(VERDICTS);
  const table = [...rows]
    .sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict))
    .map(({ verdict, scalar, vector, reason, assumptions }) => [
      VERDICTS[verdict],
      `@${scalar}`,
      `@${vector}`,
      assumptions.length > 0 ? `${reason} (assuming: ${assumptions.join("; ")})` : reason,
    ]);
  const lines = table.map((cells) => `| ${cells.map(escapeMarkdown).join(" | ")} |`);
  return {
    markdown: ["| Verdict | Scalar | Vector | Why |", "|:--|:--|:--|:--|", ...lines].join("\n"),
    text: table.map((cells) => cells.join("  ")).join("\n"),
  };
}

/** VS Code's hover draws a table without padding, so that its columns run together. */
export function padTables(markdown: string): string {
  return markdown.replace(/^\| (?!:-).* \|$/gm, (row) => row.replaceAll(" | ", "&emsp; | "));
}
