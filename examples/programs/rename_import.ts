#!/usr/bin/env -S tenon code
// A codemod: points every import and require of one module at another, subpaths included.
//
//   tenon code --dry-run rename_import.ts lodash lodash-es src    prints the diff, and changes nothing
//   tenon code rename_import.ts lodash lodash-es src              makes it; tenon undo takes it back

const [from, to, folder = "."] = args;
if (!from || !to || args.length > 3) throw new Error("Usage: rename_import.ts OLD NEW [FOLDER]");

const escaped = from.replace(/[^\w]/g, "\\$&");
const specifier = new RegExp(`(\\b(?:from|import|import\\s*\\(|require\\s*\\()\\s*["'])${escaped}(?=["'/])`, "g");

const { matches } = await tools.grep({ pattern: escaped, path: folder, include: "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}" });
const paths = [...new Set(matches.map(({ path }) => path))];

// If one file cannot be changed, none is.
const changed = await transaction(() =>
  Promise.all(paths.map(async (file_path) => {
    const { text } = await tools.read({ file_path });
    const content = text.replace(specifier, (_, lead) => lead + to);
    if (content !== text) await tools.write({ file_path, content });
    return content !== text;
  }))
);

// It prints nothing of its own, so the output of a dry run can go straight to git apply.
if (!changed.includes(true)) throw new Error(`Nothing in ${folder} imports "${from}".`);
