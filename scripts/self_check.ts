import { run } from "./bundle.ts";

/** Runs the built file away from the checkout, with no Node or Deno on the PATH. Throws if it does not work. */
export async function selfCheck(file: string): Promise<void> {
  const folder = await Deno.makeTempDir();
  try {
    const env = { HOME: folder, PATH: "/nonexistent", XDG_CACHE_HOME: `${file}.cache` };
    const dump = new TextDecoder().decode(await run(file, ["--dump-config"], { cwd: folder, clearEnv: true, env }));
    if (!dump.includes("agent-loop")) throw new Error(`The self-check failed: --dump-config printed ${dump}`);
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}
