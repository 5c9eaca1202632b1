/** The process: from arguments to an exit code. */
import { codeOf, messageOf, TenonError } from "tenon";
import { absolute, boot, defaultHome, type Launch } from "./app.ts";
import { help, parseCommandLine } from "./command_line.ts";
import { composeProfile } from "./layers.ts";
import type { Product } from "./mod.ts";
import { print, printError } from "./stdio.ts";

const SIGNAL_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const;
/** How long the tree may take to stop before the process ends regardless. */
const SHUTDOWN_MS = 10_000;

const warn = (message: string) => printError(`tenon: ${message}`);

export async function main(product: Product, argv: readonly string[]): Promise<number> {
  try {
    const { command, args, flags } = parseCommandLine(argv, product);
    const values = (name: string) => flags.filter(([used]) => used === name).map(([, value]) => value);
    const has = (name: string) => values(name).length > 0;
    if (has("help") || has("version")) {
      print(has("help") ? help(product) : `tenon ${product.version}\n`);
      return 0;
    }
    const launch: Launch = {
      home: defaultHome(),
      cwd: Deno.cwd(),
      profile: values("profile").at(-1) ?? command.profile,
      patches: values("patch").map(absolute),
      surface: command.surface,
      bundlesOnly: has("dump-default-config"),
      args,
      flags,
      warn,
    };
    if (!has("dump-config") && !launch.bundlesOnly) return await run(product, launch);
    const { tree } = await composeProfile(product, launch, warn);
    print((await import("./dump.ts")).dump(tree, product.catalog));
    return 0;
  } catch (error) {
    warn(messageOf(error));
    return ["USAGE", "INVALID_CONFIG"].includes(codeOf(error)) ? 2 : 1;
  }
}

async function run(product: Product, launch: Launch): Promise<number> {
  const stop = new AbortController();
  let running: Promise<number> | undefined;
  let forcedCode: number | undefined;
  const end = (code: number) => {
    if (forcedCode !== undefined || !running) Deno.exit(forcedCode ?? code);
    forcedCode = code;
    setTimeout(() => Deno.exit(code), SHUTDOWN_MS);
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

  const booted = await boot(product, launch);
  try {
    running = booted.run(stop.signal);
    if (!running) {
      throw new TenonError(
        "INVALID_CONFIG",
        `The profile "${launch.profile}" has no surface; add a bundle such as headless.`,
      );
    }
    const code = await running;
    return forcedCode ?? code;
  } catch (error) {
    if (forcedCode === undefined) throw error;
    return forcedCode;
  } finally {
    setTimeout(() => Deno.exit(forcedCode ?? 1), SHUTDOWN_MS);
    await booted.root.dispose();
  }
}
