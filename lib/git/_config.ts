/** The syntax of git's config files. */

export interface Setting {
  /** In lower case and without its subsection, such as `core.hookspath`. */
  key: string;
  value: string;
}

/** One that is never closed matches too, or the rest of its line would be searched again from each bracket. */
const SECTION = /\[\s*([\w-]+)(?:"(?:\\.|[^"\\\n])*"|[^\]"\n])*\]?/;
const ASSIGNMENT = /([a-z][\w-]*)[ \t]*=((?:"(?:\\[^]|[^"\\\n])*"|\\[^]|[^"\\#;\n])*)/;
const COMMENT = /[#;].*/;
const TOKEN = new RegExp([SECTION, ASSIGNMENT, COMMENT].map(({ source }) => source).join("|") + "|[\\w-]+", "gi");
const ESCAPES: Record<string, string> = { "n": "\n", "t": "\t", "b": "\b", "\n": "" };

/** The settings that have a value, in order. */
export function parseConfig(text: string): Setting[] {
  const settings: Setting[] = [];
  let section = "";
  for (const [, heading, name, written] of text.replaceAll("\r\n", "\n").matchAll(TOKEN)) {
    if (heading) section = heading;
    if (!name) continue;
    const value = written.trim().replace(/"|\\([^])/g, (_, escaped = "") => ESCAPES[escaped] ?? escaped);
    settings.push({ key: `${section}.${name}`.toLowerCase(), value });
  }
  return settings;
}
