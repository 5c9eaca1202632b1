/**
 * What a command may write in git's config: the settings that name no program and send nothing somewhere new. A line
 * counts only in the very form that git writes, so that no reading of it but git's is possible.
 */

interface Line {
  /** The last heading in git's own form, with a count of any odd lines since. */
  heading: string;
  text: string;
}

/** By section. */
const HARMLESS: Record<string, string> = {
  branch: "merge|rebase|description",
  remote: "fetch|tagopt|prune",
  user: "name|email",
  submodule: "url|active",
  pull: "rebase|ff",
  push: "autosetupremote",
};
/** What `git init` and `git clone` write besides. */
const AT_CREATION: Record<string, string> = {
  core: "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks",
  extensions: "objectformat|refstorage",
  remote: "url",
  branch: "remote",
};

const HEADING = /^\[(\w{1,100})(?: "([^"\\\n]{0,1000})")?\]$/;
const SETTING = /^\t([\w-]+) = ([^"\\#;\r\n\0]*|"[^"\\\r\n\0]*")$/;
/** A push to a folder would run that folder's hooks, and any other scheme names a helper program. */
const NETWORK_URL = /^((https?|git|ssh):\/\/\w|\w[\w.-]*@\w[\w.-]*:(?!:))/;

/** The config of a repository that a command has just made, without whatever is unusual. */
export function plainPart(config: string, isSubmodule: boolean): string {
  const tables = [HARMLESS, AT_CREATION, ...isSubmodule ? [{ core: "worktree" }] : []];
  const isPlain = (line: Line) => !line.text || line.text === line.heading || tables.some((table) => isIn(table, line));
  return linesOf(config).filter(isPlain).map(({ text }) => text).join("\n");
}

export function isHarmlessChange(before: string, after: string): boolean {
  const [old, changed] = [linesOf(before), linesOf(after)];
  const oldHeadings = new Set(old.map(({ heading }) => heading));
  // A branch takes all its settings along when it is renamed or deleted.
  const movable = new Set(old.filter((line) => settingOf(line)?.section === "branch").map(({ text }) => text));
  const urls = changed.filter((line) => isIn({ remote: "url" }, line));
  const remotes = [".", ...urls.map((line) => settingOf(line)!.name)];

  function isFree(line: Line): boolean {
    const setting = settingOf(line);
    if (!setting) return !line.text.trim() || line.text === line.heading;
    if (isIn(HARMLESS, line) || (setting.section === "branch" && movable.has(line.text))) return true;
    if (isIn({ branch: "remote|pushremote" }, line)) return remotes.includes(setting.value);
    return urls.includes(line) && !oldHeadings.has(line.heading) && NETWORK_URL.test(setting.value);
  }
  const fixedPart = (lines: Line[]) => JSON.stringify(lines.filter((line) => !isFree(line)));
  return fixedPart(old) === fixedPart(changed);
}

function linesOf(config: string): Line[] {
  let [heading, odd] = ["", 0];
  // A line that goes on after a backslash stays whole, and any odd line may hide a heading.
  return config.split(/(?<!\\)\n/).map((text) => {
    if (HEADING.test(text)) [heading, odd] = [text, 0];
    else if (/^[^=#;]*\[|\n/.test(text)) odd++;
    return { heading: odd ? `${heading}\n${odd}` : heading, text };
  });
}

function settingOf({ heading, text }: Line): Record<"section" | "name" | "key" | "value", string> | undefined {
  const [, section, name] = HEADING.exec(heading) ?? [];
  const [, key, value] = SETTING.exec(text) ?? [];
  return section && key ? { section, name, key, value } : undefined;
}

function isIn(table: Record<string, string>, line: Line): boolean {
  const setting = settingOf(line);
  if (!setting || !Object.hasOwn(table, setting.section)) return false;
  return table[setting.section].split("|").includes(setting.key.toLowerCase());
}
