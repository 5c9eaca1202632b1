// @ts-types="@types/picomatch"
import picomatch from "picomatch/posix.js";

/** Whether a path is ignored. `name` is its last part. */
export type Ignores = (path: string, name: string, isFolder: boolean) => boolean;

export const NOTHING: Ignores = () => false;

const AS_GIT = { dot: true, posix: true, nobrace: true, noextglob: true, nonegate: true, literalBrackets: false };

/** Lays the rules of an ignore file in `folder`, which ends in a slash, over those of the folders above. */
export function withRules(outer: Ignores, folder: string, text: string): Ignores {
  const rules = text.split(/\r?\n/).flatMap((line) => {
    const [, negated, body, slash] = line.match(/^(!?)(.*?)(\/?)(?<!\\) *$/s) ?? [];
    const glob = body?.replace(/^\*\*\/(?=[^/]+$)/, "");
    if (!glob || glob === "/" || line.startsWith("#")) return [];
    const regex = toRegex(glob.replace(/^\//, ""));
    return [{ regex, ignores: !negated, foldersOnly: !!slash, anchored: glob.includes("/") }];
  }).reverse();
  // Most paths meet no rule, which two tests can tell however many rules there are.
  const [byName, byPath] = [false, true].map((anchored) => {
    const sources = rules.filter((rule) => rule.anchored === anchored).map(({ regex }) => regex.source);
    return sources.length ? new RegExp(sources.join("|"), "s") : undefined;
  });
  return (path, name, isFolder) => {
    const rule = (byName?.test(name) || byPath?.test(path.slice(folder.length))) &&
      rules.find(({ regex, anchored, foldersOnly }) =>
        (isFolder || !foldersOnly) && regex.test(anchored ? path.slice(folder.length) : name)
      );
    return rule ? rule.ignores : outer(path, name, isFolder);
  };
}

function toRegex(glob: string): RegExp {
  // To git, these characters are plain, and `a/**` is what is inside `a` but not `a` itself.
  const plain = glob.replace(/\\.|\[[^\]]+\]|([()|+"])/gs, (all, special) => special ? `\\${special}` : all);
  return picomatch.makeRe(plain.replace(/\/\*\*$/, "/**/*"), { ...AS_GIT, flags: "s", fastpaths: false });
}
