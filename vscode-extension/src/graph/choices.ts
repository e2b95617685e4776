/** The kinds that say most about a function come first. Any other comes last. */
const MOST_TELLING = ["tiles", "convergence", "phi", "lanes", "cfg"];

export function chooseKind(offered: string[], wanted: string | undefined): string | undefined {
  return [wanted, ...MOST_TELLING].find((each) => each && offered.includes(each)) ?? offered[0];
}

/** A line for each thread. Blocks are parted by spaces, commas or arrows, and may be quoted. */
export function parsePaths(text: string): string[][] | undefined {
  const paths = text
    .split("\n")
    .map((line) => line.match(/%?"[^"]*"|(?:(?!->)[^\s,>→"])+/g) ?? [])
    .filter((blocks) => blocks.length > 0)
    .map((blocks) => blocks.map((block) => block.replace(/^%?"(.*)"$|^%/, "$1")));
  return paths.length > 0 ? paths : undefined;
}

export function writePaths(paths: string[][]): string {
  return paths.map((path) => path.map((block) => block.replace(/^%/, "")).join(" ")).join("\n");
}
