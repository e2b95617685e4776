import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as oniguruma from "vscode-oniguruma";
import { INITIAL, parseRawGrammar, Registry } from "vscode-textmate";

const FILE = "syntaxes/llvm.tmLanguage.json";

const grammar = new Registry({
  onigLib: oniguruma
    .loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")))
    .then(() => oniguruma),
  loadGrammar: () => Promise.resolve(parseRawGrammar(readFileSync(FILE, "utf8"), FILE)),
}).loadGrammar("source.llvm.lanelens");

/** For the last line of some text, how the innermost scope of each of these tokens begins. */
const CASES: Record<string, Record<string, string>> = {
  "  %add.i = add nuw <vscale x 4 x i32> %x-1, splat (i32 -1)": {
    "%add.i": "variable.other.local",
    add: "keyword.other.instruction",
    nuw: "storage.modifier",
    vscale: "keyword.operator",
    i32: "support.type",
    "%x-1": "variable.other.local",
    splat: "constant.language",
    "-1": "constant.numeric",
  },
  'define range(i8 0, 2) i8 @"a;b"(ptr captures(none) %p) #0 { ; note': {
    define: "storage.type",
    range: "storage.modifier",
    '@"a;b"': "entity.name.function",
    "#0": "entity.other.attribute-name",
    "; note": "comment.line",
  },
  "for.body:  ; preds = %entry (twice)": { "for.body": "entity.name.label" },
  "  br label %for.body": { br: "keyword.control", "%for.body": "entity.name.label" },
  "  call x86_amx @llvm.x86.tilezero.internal(half 0xH3C00, double 1.5e+00)": {
    x86_amx: "support.type",
    "@llvm.x86.tilezero.internal": "support.function",
    "0xH3C00": "constant.numeric",
    "1.5e+00": "constant.numeric",
  },
  "    #dbg_value(i32 %v, !7, !DIExpression(DW_OP_deref), !9)": {
    "#dbg_value": "keyword.other",
    "!7": "entity.name.tag",
    DW_OP_deref: "constant.other",
  },
  "!1 = distinct !DILocation(line: 3, type: !2)": {
    line: "variable.other.property",
    type: "variable.other.property",
  },
  '@s = constant [2 x i8] c"a\\0A"': {
    "@s": "variable.other",
    "\\0A": "constant.character.escape",
  },
  '@half.typed = constant c"never closed\n  ret void': { ret: "keyword.control" },
  "/* ret\nvoid */ unreachable": { "void ": "comment.block", unreachable: "keyword.control" },
  "; RUN: opt -S < %s | FileCheck %s": { "RUN:": "keyword.control", "%s": "variable.language" },
  "; GFX9-NEXT: [[SUM:%[a-z]+]] = phi i32 [ 0, {{.*}} ], [[[A]], %b]": {
    "GFX9-NEXT:": "keyword.control",
    SUM: "variable.other.filecheck",
    ":%[a-z]+": "string.regexp",
    "{{.*}}": "string.regexp",
    A: "variable.other.filecheck",
  },
  "; NOTE: not a directive": { "; NOTE: not a directive": "comment.line" },
  "*** IR Dump After SLP ***": { "*** IR Dump After SLP ***": "markup.heading" },
};

for (const [text, expected] of Object.entries(CASES)) {
  test(`highlights ${JSON.stringify(text)}`, async () => {
    const loaded = await grammar;
    assert.ok(loaded);
    let stack = INITIAL;
    let scopes = new Map<string, string | undefined>();
    for (const line of text.split("\n")) {
      const { tokens, ruleStack } = loaded.tokenizeLine(line, stack);
      stack = ruleStack;
      scopes = new Map(
        tokens.map((each) => [line.slice(each.startIndex, each.endIndex), each.scopes.at(-1)]),
      );
    }
    const found = Object.entries(expected).map(([token, scope]) => [
      token,
      scopes.get(token)?.slice(0, scope.length),
    ]);
    assert.deepEqual(Object.fromEntries(found), expected);
  });
}

test("a word is a whole name, with its sigil", () => {
  const text = readFileSync("language-configuration.json", "utf8");
  const { wordPattern } = JSON.parse(text) as { wordPattern: string };
  const words = '%a.b = call @llvm.abs(%"x y", !dbg !3) #0'.match(new RegExp(wordPattern, "g"));
  assert.deepEqual(words, ["%a.b", "call", "@llvm.abs", '%"x y"', "!dbg", "!3", "#0"]);
});
