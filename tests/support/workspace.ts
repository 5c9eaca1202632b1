import { globSync } from "node:fs";
import { dirname, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");

/** A scratch project folder `cwd` holding `files`, with a user's folder and Tenon's home beside it. */
export function workspace(files = {}) {
  const root = Deno.realPathSync(Deno.makeTempDirSync({ prefix: "tenon-test-" }));
  const [cwd, user, home] = ["project", "user", "user/.tenon"].map((name) => `${root}/${name}`);
  for (const folder of [cwd, user]) Deno.mkdirSync(folder);
  const write = (path, content, options) => {
    const file = resolve(cwd, path);
    Deno.mkdirSync(dirname(file), { recursive: true });
    Deno.writeFileSync(file, typeof content === "string" ? new TextEncoder().encode(content) : content, options);
    return file;
  };
  for (const [path, content] of Object.entries(files)) write(path, content);
  const read = (path) => Deno.readTextFileSync(resolve(cwd, path));
  return {
    root,
    cwd,
    user,
    home,
    write,
    read,
    /** Each stored log as `{file, header, events}`, oldest first. */
    logs: () =>
      globSync("sessions/**/*.jsonl", { cwd: home }).map((path) => {
        // A running Tenon may be midway through a line, even the first.
        const [header, ...events] = read(`${home}/${path}`).split("\n").slice(0, -1).map((line) => JSON.parse(line));
        return { file: `${home}/${path}`, header, events };
      }).filter(({ header }) => header).sort((a, b) => a.header.createdAt - b.header.createdAt),
    [Symbol.dispose]: () => Deno.removeSync(root, { recursive: true }),
  };
}
