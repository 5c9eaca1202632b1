/** The process: from arguments to an exit code. */
import { codeOf, messageOf, TenonError } from "tenon";
import { boot, defaultHome, type Launch } from "./app.ts";
import { help, parseCommandLine, usage } from "./command_line.ts";
import { RUN_ENTRY, tidyCodeCache } from "./entry.ts";
import { denoAllows, KINDS } from "./grants.ts";
import type { Product } from "./mod.ts";
import { resolve } from "./paths.ts";
import { print, printError } from "./stdio.ts";
import { noteWorkingFolder } from "./worker.ts";

const SIGNAL_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;
/** How long the tree may take to stop before the process ends regardless. */
const SHUTDOWN_MS = 10_000;

const warn = (message: string) => printError(`tenon: ${message}`);

export async function main(product: Product): Promise<void> {
  if (Deno.args[0] !== RUN_ENTRY) exit(await perform(product, Deno.args).finally(tidyCodeCache));
  const { entry, permissions } = JSON.parse(Deno.args.splice(0, 2)[1]);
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

    const launch: Launch = {
      home: await defaultHome(),
      cwd: Deno.cwd(),
      profile: values("profile").at(-1) ?? command.profile,
      patches: values("patch").map((path) => resolve(Deno.cwd(), path)),
      frontEnd: command.frontEnd,
      bundlesOnly: has("dump-default-config"),
      args,
      flags,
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
    if (isUnlimited && !IS_WORKER && KINDS.some((kind) => has(`allow-${kind}`))) {
      const code = await (await import("./permissions.ts")).runBounded(product, launch);
      if (code !== undefined) return code;
    }
    return await run(product, launch);
  } catch (error) {
    warn(messageOf(error));
    return ["USAGE", "INVALID_CONFIG"].includes(codeOf(error)) ? 2 : 1;
  }
}

const IS_WORKER = "WorkerGlobalScope" in globalThis;

/** Ends the process, also from the worker of a bounded run. */
function exit(code: number): never {
  if (IS_WORKER) Reflect.get(globalThis, "postMessage")(code);
  return Deno.exit(code);
}

function printed(text: string): number {
  print(text);
  return 0;
}

async function run(product: Product, launch: Launch): Promise<number> {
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
    Deno.addSignalListener(signal as Deno.Signal, () => end(code));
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
    setTimeout(() => exit(forcedCode ?? 1), SHUTDOWN_MS);
    await booted.root.dispose();
  }
}
