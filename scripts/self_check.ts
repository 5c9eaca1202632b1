/**
 * Uses the built file as a user would, away from the checkout and with no Node or Deno on the PATH. One task goes
 * through all that differs between the two forms: embedded assets, a worker, outside modules and a child process.
 */
import { run } from "./bundle.ts";

const pluginWith = (tool: string, body: string): string => `
  import * as z from "zod";
  import { messageOf } from "tenon";
  import { factor } from "./factor.ts";
  export const inject = ["tools"] as const;
  export function apply(ctx) {
    ctx.tools.register({ name: "${tool}", description: "", parameters: z.object({ n: z.number() }),
      async execute({ n }) { ${body} } });
  }`;

const FILES = {
  "note.txt": "7",
  "secret.json": "1",
  "factor.ts": "export const factor: number = 3;",
  // Without `gc`, plugins/models/llm/_buffer.ts would let memory grow in silence.
  "trusted.ts": pluginWith("trusted", "gc({ type: 'minor' }); return n * factor;"),
  "confined.ts": pluginWith(
    "confined",
    `const secret = new URL("secret.json", import.meta.url);
    const tries = await Promise.allSettled([Deno.readTextFile(secret), import(secret.href, { with: { type: "json" } })]);
    return tries.every(({ status }) => status === "rejected") ? n * factor : messageOf("it read a file");`,
  ),
  "patch.yml": `- insert:
    - { id: trusted, name: ./trusted.ts, permissions: inherit }
    - { id: confined, name: ./confined.ts }`,
};
const PROGRAM = `const { text } = await tools.read({ file_path: "note.txt" });
  return await tools.confined({ n: await tools.trusted({ n: Number(text) }) });`;

/** Throws if the file does not work. */
export async function selfCheck(file: string): Promise<void> {
  const folder = await Deno.makeTempDir();
  await using model = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, answer);
  try {
    for (const [name, text] of Object.entries(FILES)) await Deno.writeTextFile(`${folder}/${name}`, text);
    const env = {
      TENON_HOME: `${folder}/home`,
      PATH: "/nonexistent",
      XDG_CACHE_HOME: `${file}.cache`,
      DEEPSEEK_API_KEY: "self-check",
      DEEPSEEK_BASE_URL: `http://127.0.0.1:${model.addr.port}`,
    };
    // With an --allow flag and a trusted module, the run moves into a scoped worker.
    for (const flags of [[], ["--allow-read=."]]) {
      const args = ["--patch=patch.yml", ...flags, "Check yourself."];
      const signal = AbortSignal.timeout(120_000);
      const printed = new TextDecoder().decode(await run(file, args, { cwd: folder, clearEnv: true, env, signal }));
      if (printed.trim() !== "63") throw new Error(`error: the self-check (${args.join(" ")}) printed ${printed}`);
    }
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

/** A scripted model: it sends the program, then repeats the result. */
async function answer(request: Request): Promise<Response> {
  const { role, content } = (await request.json()).messages.at(-1);
  const call = { index: 0, id: "check", function: { name: "run_code", arguments: JSON.stringify({ code: PROGRAM }) } };
  const choice = role === "tool"
    ? { delta: { content }, finish_reason: "stop" }
    : { delta: { tool_calls: [call] }, finish_reason: "tool_calls" };
  return new Response(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`, {
    headers: { "content-type": "text/event-stream" },
  });
}
