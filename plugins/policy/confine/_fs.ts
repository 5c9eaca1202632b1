/** `ctx.fs` for a confined plugin: every path is made real, checked against the row's lists, and used as checked. */
import { type Context, TenonError } from "tenon";
import { type Confinement, covers, type Permissions, realPath, within } from "../../../kernel/boot/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { MAX_BYTES } from "../../machines/fs/mod.ts";
import { HIDDEN } from "../sandbox/mod.ts";
import { inAnyProject, type surroundings } from "./_advice.ts";
import { type Handlers, own } from "./_channel.ts";

type Access = "read" | "write";

/** A row's paths, made real once: a granted folder that is later swapped for a link grants nothing new. */
export function realLists({ read = [], write = [] }: Permissions): Record<Access, true | string[]> {
  return { read: read === true || read.map(realPath), write: write === true || write.map(realPath) };
}

/** What decides a plugin's own powers. Only a grant of a folder inside Tenon's home opens any of that. */
export function unwritable({ app, permissions }: Confinement): string[] {
  const home = realPath(app.home);
  const { write } = realLists(permissions);
  const isOpened = write !== true && write.some((path) => within(home, path));
  return [app.codeFolder, ...app.configPaths(), ...isOpened ? [`${home}/presets`] : [home]].map(realPath);
}

/**
 * The stores of credentials that a plugin could read only because Tenon was started above them, as in the user's home
 * folder; and the paths inside those that its row does name.
 */
export function withheld({ app, permissions }: Confinement): { hidden: string[]; exposed: string[] } {
  const cwd = realPath(app.cwd);
  const { read } = realLists(permissions);
  if (read === true || !read.includes(cwd)) return { hidden: [], exposed: [] };
  const named = read.filter((path) => path !== cwd);
  const hidden = [app.home, ...HIDDEN].map((path) => realPath(locate(cwd, path)))
    .filter((store) => store !== cwd && within(cwd, store) && !named.some((path) => within(path, store)));
  return { hidden, exposed: named.filter((path) => hidden.some((store) => within(store, path))) };
}

/** See `surroundings`. */
export function surroundingsOf({ app, permissions }: Confinement): typeof surroundings {
  const { write } = realLists(permissions);
  const paths = write === true ? [] : write;
  const present = paths.filter(isThere);
  return { cwd: realPath(app.cwd), absent: paths.filter((path) => !present.some((each) => within(each, path))) };
}

/**
 * Deno's flags cannot spell a comma, so a path that has one is given from the working folder. That is safe only if it
 * exists: otherwise the sandbox may have no such folder, and start the plugin in another.
 */
export function withoutCommas(path: string, cwd: string): string | undefined {
  if (!path.includes(",") || Deno.build.standalone) return path;
  const rest = path.slice(cwd.length);
  return within(cwd, path) && !rest.includes(",") && isThere(path) ? `.${rest}` : undefined;
}

function isThere(path: string): boolean {
  try {
    return !!Deno.statSync(path);
  } catch {
    return false;
  }
}

export function checkedFs(confinement: Confinement): (ctx: Context, method: string, args: unknown[]) => unknown {
  const { app, name, permissions } = confinement;
  const lists = realLists(permissions);
  const { hidden, exposed } = withheld(confinement);

  function denial(access: Access, real: string): string | undefined {
    const isWithheld = access === "read" && covers({ read: hidden }, "read", real) &&
      !covers({ read: exposed }, "read", real);
    if (isWithheld || !covers(lists, access, real)) {
      return `"${name}" has no ${access} access to ${real}; add ${access}: [${real}] to its permissions.` +
        (isWithheld ? "" : inAnyProject(real, realPath(app.cwd)));
    }
    const isKept = access === "write" && unwritable(confinement).some((path) => within(path, real));
    return isKept ? `"${name}" may not write ${real}, which decides what Tenon may do.` : undefined;
  }

  return (ctx, method, args) => {
    const fs = ctx.get("fs")!.exact;
    const checked = async (path: string, cwd?: string, ...accesses: Access[]): Promise<string> => {
      const real = await fs.resolve(path, cwd);
      const refusal = accesses.map((access) => denial(access, real)).find(Boolean);
      if (refusal) throw new TenonError("PERMISSION_DENIED", refusal);
      return real;
    };
    const reading = (path: string) => checked(path, undefined, "read");
    const search = (method: "glob" | "grep"): Handlers[string] => (pattern, options) =>
      fs[method](pattern, { ...options, denial: (real: string) => denial("read", real) });
    const methods: Handlers = {
      resolve: (path, cwd) => checked(path, cwd, "write").catch(() => checked(path, cwd, "read")),
      stat: async (path) => fs.stat(await reading(path)),
      listDir: async (path) => fs.listDir(await reading(path)),
      readText: async (path, signal) => fs.readText(await reading(path), signal),
      readBytes: async (path, most, signal) => fs.readBytes(await reading(path), Math.min(most, MAX_BYTES), signal),
      writeText: async (path, text) => fs.writeText(await checked(path, undefined, "write"), text),
      update: async (path, change) => fs.update(await checked(path, undefined, "read", "write"), change),
      glob: search("glob"),
      grep: search("grep"),
    };
    return own(methods, method)(...args);
  };
}
