/** `tenon plugin`. */
import { type Context, didYouMean, messageOf, TenonError } from "tenon";
import * as z from "zod";
import { type App, inert, print, printError, quote } from "../../../kernel/boot/mod.ts";
import { locate } from "../../../lib/settings/mod.ts";
import { reservedIds } from "./_asks.ts";
import { install, type Outcome, type Request } from "./_install.ts";
import { scaffold, writeSdk } from "./_scaffold.ts";
import { sourceOf } from "./_source.ts";
import { changedCopy, changeIndex, folderOf, type Installed, isIntact, readIndex } from "./_store.ts";
import { SDK } from "./_templates.ts";
import { describeAsks, oneInertLine, section, sentenceOf, titleOf, withoutSecrets } from "./_words.ts";

export const name = "packages/cli";
export const inject = ["app"] as const;
export const Config = z.object({
  yes: z.boolean().default(false).describe("Agree to what a package asks for, without a question"),
  inherit: z.boolean().default(false).describe("Let a package have what amounts to Tenon's own power"),
  json: z.boolean().default(false).describe("Print the result as JSON, and what is asked for on stderr"),
});

interface Run extends Request {
  /** Prints the result in words, unless it is wanted as JSON. */
  say(text: string): void;
  /** Reports a failure after which the command goes on. */
  fail(error: unknown): void;
}

interface Action {
  /** It also gives the number of arguments: `[X]` may be left out, and `X...` takes the rest. */
  usage: string;
  /** Resolves to the result for `--json`. */
  run(request: Run, ...args: string[]): Promise<unknown>;
}

const ACTIONS: Record<string, Action> = {
  add: {
    usage: "SOURCE [PLUGIN]",
    async run(request, source, plugin) {
      return reported(request, await install(request, { source: sourceOf(source, request.app.cwd), plugin }));
    },
  },
  list: {
    usage: "",
    async run({ app, say }) {
      const packages = readIndex(app.home);
      if (packages.length === 0) say('There are no packages. "tenon plugin add SOURCE" installs one.\n');
      const found = [];
      for (const installed of packages) {
        const intact = await isIntact(app.home, installed);
        const problem = intact ? "" : `${changedCopy(app.home, installed)}\n`;
        const details = problem + section("Left out:", installed.notes) + describeAsks(installed.asks, "It may");
        say(`${titleOf(installed)}\n${details.replace(/^(?=.)/gm, "  ")}`);
        found.push({ ...brief(app, installed), intact });
      }
      return found;
    },
  },
  update: {
    usage: "[NAME...]",
    async run(request, ...names) {
      const all = readIndex(request.app.home);
      if (all.length === 0 && names.length === 0) request.say("There are no packages.\n");
      const results = [];
      for (const installed of names.length ? named(all, names) : all) {
        request.signal.throwIfAborted();
        const { source, plugin } = installed;
        try {
          results.push(reported(request, await install(request, { source, plugin }, installed)));
        } catch (error) {
          request.fail(error);
          results.push({ ...brief(request.app, installed), result: "failed", error: messageOf(error) });
        }
      }
      return results;
    },
  },
  remove: {
    usage: "NAME...",
    async run({ app, say }, ...names) {
      await changeIndex(app.home, (all) => {
        const leaving = named(all, names);
        return all.filter((installed) => !leaving.includes(installed));
      });
      say(`Removed ${names.join(", ")}.\n`);
      return names.map((name) => ({ name, result: "removed" }));
    },
  },
  new: {
    usage: "NAME",
    async run({ app, say }, name) {
      const folder = locate(app.cwd, name);
      await scaffold(folder, reservedIds(app));
      say(`Wrote ${folder}. Next:\n  cd ${quote(name)}\n  deno task test\n  tenon plugin add .\n`);
      return { folder };
    },
  },
  types: {
    usage: "[FOLDER]",
    async run({ app, say }, given = ".") {
      const folder = locate(app.cwd, given);
      await writeSdk(folder);
      say(`Wrote ${folder}/${SDK} for Tenon ${app.version}.\n`);
      return { folder };
    },
  },
};

export function apply(ctx: Context<typeof inject>, { yes, inherit, json }: z.infer<typeof Config>): void {
  ctx.app.run(async (signal) => {
    const [word = "", ...args] = ctx.app.args;
    const action = actionFor(word, args.length);
    const show = (text: string) => json ? text && printError(text.trimEnd()) : print(inert(text));
    const say = (text: string) => void (json || show(text));
    let code = 0;
    const fail = (error: unknown): void => {
      ctx.warn(messageOf(error));
      code = 1;
    };
    const result = await action.run({ app: ctx.app, signal, yes, inherit, show, say, fail }, ...args);
    if (json) print(`${JSON.stringify(result)}\n`);
    return code;
  });
}

function actionFor(word: string, count: number): Action {
  const line = (name: string) => `tenon plugin ${name} ${ACTIONS[name].usage}`.trimEnd();
  if (!Object.hasOwn(ACTIONS, word)) {
    const problem = word && `There is no "tenon plugin ${word}".${didYouMean(word, Object.keys(ACTIONS))} `;
    throw new TenonError("USAGE", `${problem}Use one of:\n  ${Object.keys(ACTIONS).map(line).join("\n  ")}`);
  }
  const { usage } = ACTIONS[word];
  const words = usage.split(" ").filter(Boolean);
  const isTooFew = count < words.filter((each) => !each.startsWith("[")).length;
  if (isTooFew || (count > words.length && !usage.includes("..."))) throw new TenonError("USAGE", `Use: ${line(word)}`);
  return ACTIONS[word];
}

function named(all: readonly Installed[], names: readonly string[]): Installed[] {
  const known = all.map(({ name }) => name);
  return names.map((name) => {
    if (known.includes(name)) return all[known.indexOf(name)];
    const hint = didYouMean(name, known) || ` Installed: ${known.join(", ") || "none"}.`;
    throw new TenonError("USAGE", `There is no package "${oneInertLine(name)}".${hint}`);
  });
}

function reported({ app, say }: Run, { installed, result }: Outcome): object {
  const verbs = { installed: "Installed", updated: "Updated to", repaired: "Repaired", unchanged: "Up to date:" };
  say(`${verbs[result]} ${titleOf(installed)}\n`);
  return { ...brief(app, installed), result };
}

function brief({ home }: App, installed: Installed): object {
  const { name, version, source, plugin, revision, hash, notes } = installed;
  const asks = installed.asks.map((ask) => ({ ...ask, text: sentenceOf(ask) }));
  const folder = folderOf(home, installed);
  return { name, version, source: withoutSecrets(source), plugin, revision, hash, folder, asks, notes };
}
