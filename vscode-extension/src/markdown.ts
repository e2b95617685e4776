import type { Comparison } from "./protocol";

/** Text from a file must stay text: no link, image, tag or table cell may come of it. */
export function escapeMarkdown(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

const VERDICTS = { mismatch: "Mismatch", unknown: "Not proved", equivalent: "Equivalent" };

/** The verdicts, mismatches first, as Markdown and as plain text. */
export function describeComparisons(rows: Comparison[]): { markdown: string; text: string } {
  const order = Object.keys(VERDICTS);
  const sections = [...rows]
    .sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict))
    .map(({ verdict, scalar, vector, reason, assumptions }) => ({
      heading: `${VERDICTS[verdict]}: @${scalar} → @${vector}`,
      lines: [...reason.split("\n"), ...assumptions.map((each) => `assuming ${each}`)]
        .map((line) => line.trim())
        .filter(Boolean),
    }));
  const write = (spell: (text: string) => string, mark: string) =>
    sections
      .map(({ heading, lines }) =>
        [mark + spell(heading), ...lines.map((line) => `- ${spell(line)}`)].join("\n"),
      )
      .join("\n\n");
  return { markdown: write(escapeMarkdown, "### "), text: write(String, "") };
}

/** VS Code's hover draws a table without padding, so that its columns run together. */
export function padTables(markdown: string): string {
  return markdown.replace(/^\| (?!:-).* \|$/gm, (row) => row.replaceAll(" | ", "&emsp; | "));
}
