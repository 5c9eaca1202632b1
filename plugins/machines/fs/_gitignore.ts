/** Ignore files as git reads them. The `ignore` package tries every rule on every path, too slow for a large tree. */
import { ignoreRegex, MAX_GLOB_CHARS } from "../../../lib/glob/mod.ts";

/** Whether a path is ignored. `name` is its last part. */
export type Ignores = (path: string, name: string, isFolder: boolean) => boolean;

export const NOTHING: Ignores = () => false;

/** Lays the rules of an ignore file in `folder`, which ends in a slash, over those of the folders above. */
export function withRules(outer: Ignores, folder: string, text: string): Ignores {
  const rules = text.split(/\r?\n/).filter((line) => line.length <= MAX_GLOB_CHARS).flatMap((line) => {
    const [, negated, body, slash] = line.match(/^(!?)(.*?)(\/?)(?<!\\) *$/s) ?? [];
    const glob = body?.replace(/^\*\*\/(?=[^/]+$)/, "");
    if (!glob || glob === "/" || line.startsWith("#")) return [];
    const anchored = glob.includes("/");
    return [{
      regex: ignoreRegex(anchored ? glob.replace(/^\/?/, "/") : glob),
      ignores: !negated,
      foldersOnly: !!slash,
      anchored,
    }];
  }).reverse();
  // Most paths meet no rule, which two tests can tell however many rules there are.
  const [byName, byPath] = [false, true].map((anchored) => {
    const sources = rules.filter((rule) => rule.anchored === anchored).map(({ regex }) => regex.source);
    return sources.length ? new RegExp(sources.join("|"), "s") : undefined;
  });
  return (path, name, isFolder) => {
    const rule = (byName?.test(name) || byPath?.test(path.slice(folder.length - 1))) &&
      rules.find(({ regex, anchored, foldersOnly }) =>
        (isFolder || !foldersOnly) && regex.test(anchored ? path.slice(folder.length - 1) : name)
      );
    return rule ? rule.ignores : outer(path, name, isFolder);
  };
}
