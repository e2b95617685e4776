// Fills dist/ with what the .vsix holds, except for the wheel, and out/ with the tests and scripts.

import { build } from "esbuild";
import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const shipped = { bundle: true, minify: true, metafile: true, target: "es2022" };

function notices(builds) {
  const inputs = builds.flatMap((each) => Object.keys(each.metafile.inputs));
  const folders = inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const entries = [...new Set(folders)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json")));
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file)) : ""}`;
  });
  const insideViz =
    "@viz-js/viz is Copyright (c) Michael Daines. It holds, in object form, Graphviz (Eclipse " +
    "Public License; source at https://graphviz.org) and Expat (MIT; https://libexpat.github.io).\n";
  return [...entries, insideViz].join(`\n${"-".repeat(80)}\n`);
}

for (const folder of ["dist", "out"]) rmSync(folder, { recursive: true, force: true });

// A webview can start a worker only from a blob, so the worker's source travels as a string.
const worker = await build({ ...shipped, entryPoints: ["webview/worker.ts"], write: false });
const webview = await build({
  ...shipped,
  entryPoints: { panel: "webview/main.ts", style: "webview/style.css" },
  define: { WORKER_SOURCE: JSON.stringify(worker.outputFiles[0].text) },
  outdir: "dist/webview",
});
const extension = await build({
  ...shipped,
  entryPoints: ["src/extension.ts"],
  platform: "node",
  external: ["vscode"],
  loader: { ".html": "text" },
  keepNames: true,
  outdir: "dist",
});
await build({
  entryPoints: ["test/**/*.test.ts", "scripts/*.ts"],
  bundle: true,
  packages: "external",
  platform: "node",
  sourcemap: "inline",
  outbase: ".",
  outdir: "out",
});

writeFileSync("dist/third-party-notices.txt", notices([worker, webview, extension]));
cpSync("../examples", "dist/examples", { recursive: true });
copyFileSync("../LICENSE", "LICENSE");
