/** The process: from arguments to an exit code. */
import { codeOf, messageOf, TenonError } from "tenon";
import { boot, defaultHome, type Launch } from "./app.ts";
import { type CommandLine, help, parseCommandLine, usage } from "./command_line.ts";
import { RUN_ENTRY, tidyCodeCache } from "./entry.ts";
import { denoAllows, KINDS } from "./grants.ts";
import type { Command, Product } from "./mod.ts";
import { resolve } from "./paths.ts";
import { print, printError } from "./stdio.ts";
import { noteWorkingFolder } from "./worker.ts";

const SIGNAL_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;
/** How long the tree may take to stop before the process ends regardless. */
const SHUTDOWN_MS = 10_000;

const warn = (message: string) => printError(`tenon: ${message}`);

export async function main(product: Product): Promise<void> {
  if (Deno.args[0] !== RUN_ENTRY) exit(await perform(product, Deno.args).finally(tidyCodeCache));
  const { name, permissions } = JSON.parse(Deno.args.splice(0, 2)[1]);
  const entry = new URL(name, Deno.mainModule).href;
  if (permissions) (await import("./scoped.ts")).runScoped(entry, permissions).then(exit);
  else await import(entry);
}

async function perform(product: Product, argv: readonly string[]): Promise<number> {
  try {
    const isUnlimited = KINDS.every((kind) => denoAllows(kind));
    if (!isUnlimited) (await import("./no_prompt.ts")).neverPrompt();

    const { command, name, args, flags } = parseCommandLine(argv, product);
    const values = (name: string) => flags.filter(([used]) => used === name).map(([, value]) => value);
    const has = (name: string) => values(name).length > 0;
    if (has("help")) return printed(help(product));
    if (has("version")) return printed(`tenon ${product.version}\n`);
    if (name === "completions") return printed((await import("./completions.ts")).completions(product, args));

    flags.unshift(...flagsInVariables(command));
    // The worker of a bounded run is there already.
    if (!IS_WORKER) values("cd").forEach(changeFolder);
    const launch: Launch = {
      home: await defaultHome(),
      cwd: IS_WORKER ? self.name : Deno.cwd(),
      profile: values("profile").at(-1) ?? command.profile,
      patches: values("patch").map((path) => resolve(Deno.cwd(), path)),
      frontEnd: command.frontEnd,
      commandOperations: command.operations,
      standsAlone: command.standsAlone,
      bundlesOnly: has("dump-default-config"),
      args,
      flags: has("worktree") ? withAbsolutePaths(flags, product) : flags,
      warn,
    };
    noteWorkingFolder(launch.cwd);
    if (has("dump-config") || launch.bundlesOnly) {
      return printed(await (await import("./dump.ts")).dump(product, launch));
    }
    if (name === "permissions") {
      if (args.length) throw usage("tenon permissions takes only flags, such as --profile NAME.");
      return printed(await (await import("./permissions.ts")).leastFlags(product, launch));
    }
    const isBounded = isUnlimited && !IS_WORKER && KINDS.some((kind) => has(`allow-${kind}`));
    const start = async (launch: Launch) => {
      if (!IS_WORKER) await command.prepare?.(launch);
      const code = isBounded ? await (await import("./permissions.ts")).runBounded(product, launch) : undefined;
      if (code !== undefined) return code;
      clearVariables(command);
      return await run(product, launch, command);
    };
    if (!has("worktree") || IS_WORKER || command.ownsWorktrees) return await start(launch);
    const earlier = ["continue", "resume", "fork"].find(has);
    if (earlier) throw usage(`--${earlier} goes on in the conversation's own folder, so it cannot take --worktree.`);
    const { cwd, caveat, leave } = await (await import("./worktree.ts")).addWorktree(launch.cwd, launch.home);
    if (caveat) warn(caveat);
    return await start({ ...launch, cwd }).finally(() => leave().then(warn));
  } catch (error) {
    warn(messageOf(error));
    return ["USAGE", "INVALID_CONFIG"].includes(codeOf(error)) ? 2 : 1;
  }
}

const IS_WORKER = "WorkerGlobalScope" in globalThis;

function flagsInVariables({ variables = {} }: Command): CommandLine["flags"] {
  return Object.entries(variables).flatMap(([flag, name]) => {
    const value = denoAllows("env", name) && Deno.env.get(name);
    return value ? [[flag, value] as [string, string]] : [];
  });
}

function clearVariables({ variables = {} }: Command): void {
  for (const name of Object.values(variables)) if (denoAllows("env", name)) Deno.env.delete(name);
}

function changeFolder(folder: string): void {
  try {
    Deno.chdir(folder);
  } catch (error) {
    const why = ["ENOENT", "ENOTDIR"].includes(codeOf(error)) ? "there is no such folder" : messageOf(error);
    throw new TenonError("USAGE", `Cannot start in ${folder}: ${why}.`);
  }
}

/** The files that flags name are where the user stands, though the run may work elsewhere. */
function withAbsolutePaths(flags: CommandLine["flags"], product: Product): CommandLine["flags"] {
  const isPath = (name: string) => ["FILE", "DIR"].includes(product.flags[name]?.value!);
  return flags.map(([name, value]) => [name, isPath(name) && value[0] !== "~" ? resolve(Deno.cwd(), value) : value]);
}

/** Ends the process, also from the worker of a bounded run. */
function exit(code: number): never {
  if (IS_WORKER) Reflect.get(globalThis, "postMessage")(code);
  return Deno.exit(code);
}

function printed(text: string): number {
  print(text);
  return 0;
}

async function run(product: Product, launch: Launch, { drains }: Command): Promise<number> {
  const stop = new AbortController();
  let running: Promise<number> | undefined;
  let forcedCode: number | undefined;
  const end = (code: number) => {
    if (forcedCode !== undefined || !running) exit(forcedCode ?? code);
    forcedCode = code;
    setTimeout(() => exit(code), SHUTDOWN_MS);
    stop.abort();
  };
  for (const [signal, code] of Object.entries(SIGNAL_CODES)) {
    Deno.addSignalListener(signal as Deno.Signal, () => {
      if (drains && running && !stop.signal.aborted) stop.abort();
      else if (drains) exit(code);
      else end(code);
    });
  }
  addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    warn(`a plugin left an error unhandled: ${messageOf(event.reason)}`);
  });
  addEventListener("error", (event) => {
    event.preventDefault();
    warn(`stopping after an uncaught error: ${messageOf(event.error)}`);
    end(1);
  });

  // stdout is the front end's alone, whatever a plugin logs.
  console.log = console.info = console.debug = console.error;

  const booted = await boot(product, launch);
  try {
    running = booted.run(stop.signal);
    if (!running) {
      throw new TenonError(
        "INVALID_CONFIG",
        `The profile "${launch.profile}" has no front end; add a bundle such as headless.`,
      );
    }
    const code = await running;
    return forcedCode ?? code;
  } catch (error) {
    if (forcedCode === undefined) throw error;
    return forcedCode;
  } finally {
    // The first `setTimeout` would load Node's timers, which takes milliseconds.
    AbortSignal.timeout(SHUTDOWN_MS).onabort = () => exit(forcedCode ?? 1);
    await booted.root.dispose();
  }
}
