import { type Context, type Disposer, TenonError } from "tenon";
import * as z from "zod";
import type { Execution } from "../../core/tools/mod.ts";
import { TERMINAL_SIGNALS } from "../../machines/subprocess/mod.ts";
import { SANDBOX_MODES, type SandboxMode } from "../../policy/sandbox/mod.ts";
import { placeFor, watchFor } from "../shell/mod.ts";
import type { Sent, Terminal } from "./_terminal.ts";

export const name = "terminal/tools";
export const inject = ["app", "fs", "sandboxPolicy", "shell", "subprocess", "tools"] as const;

const Milliseconds = z.int().positive().max(2 ** 31 - 1);
export const Config = z.strictObject({
  idleMs: Milliseconds.default(3000).describe("A send returns after this much silence"),
  timeoutMs: Milliseconds.default(30_000).describe("A send returns after this long in any case"),
  maxTerminals: z.int().positive().default(8).describe("For each agent"),
});

interface Open {
  name?: string;
  /** What it was confined to when it opened. */
  mode: SandboxMode;
  terminal: Terminal;
  /** What the sandbox has kept from it that the model has not been told, given what its screen shows. */
  newRefusals(screen: string): string[];
  close: Disposer;
}

type Shown = Sent & { refusals?: string[] };

const NOTES: Record<Sent["waitReason"], string> = {
  stdin_read: "waiting for input",
  inferred_idle: "silent; it may still be working",
  timeout: "still printing",
  session_exit: "the terminal has exited",
};

export function apply(ctx: Context<typeof inject>, config: z.infer<typeof Config>): void {
  const byOwner = new WeakMap<object, Map<string, Open>>();
  let count = 0;

  function ownedBy({ agent }: Execution): Map<string, Open> {
    if (!byOwner.has(agent ?? ctx)) byOwner.set(agent ?? ctx, new Map());
    return byOwner.get(agent ?? ctx)!;
  }

  function find(exec: Execution): Open {
    const { sessionId } = exec.arguments;
    const open = ownedBy(exec).get(sessionId);
    if (open) return open;
    const known = [...ownedBy(exec).keys()].join(", ");
    throw new TenonError(
      "TERMINAL_NOT_FOUND",
      `There is no terminal "${sessionId}". ${known ? `Open: ${known}` : "Use terminal_open"}.`,
    );
  }

  /** A screen may show only part of a secret, which could not be told from it later. A program gets it as it is. */
  const maskerFor = (exec: Execution) => exec.direct ? ctx.get("secrets")?.masker() : undefined;

  const sessionId = z.string();
  ctx.tools.register({
    name: "terminal_open",
    description: "Open a shell on a real terminal that lasts across calls, for REPLs and interactive programs.",
    parameters: z.object({
      type: z.literal("shell").optional(),
      name: z.string().optional(),
      cwd: z.string().optional(),
    }),
    aliases: { workdir: "cwd" },
    output: { schema: z.object({ sessionId }) },
    async execute({ name, cwd: workdir }, exec) {
      const owned = ownedBy(exec);
      if (owned.size >= config.maxTerminals) {
        throw new TenonError("TERMINAL_LIMIT", `${owned.size} terminals are open; close one with terminal_close.`);
      }
      const policy = ctx.sandboxPolicy.resolve(exec);
      const { spawner, cwd, env } = await placeFor(ctx, policy, workdir);
      const terminal = new (await import("./_terminal.ts")).Terminal();
      await terminal.start((marker, size) => {
        const launch = ctx.shell.interactive(marker);
        return spawner.spawnTerminal({ argv: launch.argv, cwd, env: { ...launch.env, ...env }, ...size });
      });
      const sessionId = `terminal-${++count}`;
      const refusals = new Set<string>();
      const watch = await watchFor(ctx, policy, { onRefusal: ({ message }) => refusals.add(message) });
      let told = 0;
      const newRefusals = (screen: string) => {
        watch?.examine({ command: "", cwd, stdout: screen, stderr: "", failed: false });
        const news = [...refusals].slice(told);
        told = refusals.size;
        return news;
      };
      // It ends with its owner or with this plugin, whichever goes first.
      const end = ctx.effect(() => () => {
        owned.delete(sessionId);
        watch?.[Symbol.dispose]();
        return terminal.close();
      });
      const close = exec.agent?.ctx.effect(() => end) ?? end;
      owned.set(sessionId, { name, mode: policy.mode, terminal, newRefusals, close });
      try {
        const { waitReason, viewport } = await terminal.send("", { ...config, idleMs: Infinity }, exec.signal);
        if (waitReason === "session_exit") throw new TenonError("SPAWN_FAILED", `The shell did not start: ${viewport}`);
      } catch (error) {
        await close();
        throw error;
      }
      return { sessionId };
    },
  });

  ctx.tools.register({
    name: "terminal_send",
    kind: "run",
    roles: { command: "text" },
    description: "Type into a terminal, wait for a prompt or silence, and return its screen. " +
      "submit (default true) adds Enter. Empty text with submit false only waits.",
    parameters: z.object({
      sessionId,
      text: z.string(),
      submit: z.boolean().optional(),
      run_in_background: z.boolean().optional(),
    }),
    output: {
      schema: z.object({
        viewport: z.string(),
        waitReason: z.string(),
        sessionStatus: z.string(),
        truncated: z.boolean(),
        refusals: z.array(z.string()),
        jobId: z.string(),
      }).partial(),
      render: (_, value: Shown | { jobId: string }) => "jobId" in value ? `Started ${value.jobId}.` : render(value),
    },
    execute({ text, submit = true, run_in_background }, exec): Promise<Shown> | { jobId: string } {
      const { terminal, mode, newRefusals } = find(exec);
      const now = ctx.sandboxPolicy.resolve(exec).mode;
      if (SANDBOX_MODES.indexOf(now) < SANDBOX_MODES.indexOf(mode)) {
        throw new TenonError(
          "SANDBOX_DENIED",
          `That terminal runs in ${mode}, and the mode is now ${now}; open a new one.`,
        );
      }
      const keys = terminal.screen.keysFor(text, submit);
      const send = async (waits: Pick<typeof config, "idleMs" | "timeoutMs">, signal: AbortSignal): Promise<Shown> => {
        const sent = await terminal.send(keys, waits, signal, maskerFor(exec));
        const refusals = newRefusals(sent.viewport);
        return refusals.length ? { ...sent, refusals } : sent;
      };
      if (!run_in_background) return send(config, exec.signal);
      const jobs = ctx.get("jobs");
      if (!jobs || !exec.agent) throw new TenonError("NO_JOBS", "There are no background jobs here; send it without.");
      const job = jobs.start({
        owner: exec.agent,
        kind: "send",
        label: text,
        run: async ({ signal, write }) => write(render(await send({ idleMs: Infinity, timeoutMs: Infinity }, signal))),
      });
      return { jobId: job.id };
    },
  });

  ctx.tools.register({
    name: "terminal_read",
    description: "Read a terminal's scrollback: count lines (500), ending offset lines before the newest.",
    parameters: z.object({ sessionId, offset: z.int().min(0).optional(), count: z.int().positive().optional() }),
    output: {
      schema: z.object({ text: z.string(), totalLines: z.number() }),
      render: (_, { text }: { text: string }) => text,
    },
    readOnly: true,
    deferred: true,
    execute({ offset = 0, count = 500 }, exec) {
      const lines = find(exec).terminal.screen.lines();
      const upToEnd = lines.slice(0, -offset || undefined);
      const text = upToEnd.slice(-count).join("\n");
      const end = upToEnd.join("\n").length;
      return {
        text: maskerFor(exec)?.mask(lines.join("\n"), end - text.length, end) ?? text,
        totalLines: lines.length,
      };
    },
  });

  ctx.tools.register({
    name: "terminal_signal",
    description: "Signal the program in a terminal's foreground.",
    parameters: z.object({ sessionId, signal: z.enum(TERMINAL_SIGNALS) }),
    deferred: true,
    execute: ({ signal }, exec) => find(exec).terminal.process.signal(signal).then(() => ({ sent: signal })),
  });

  ctx.tools.register({
    name: "terminal_close",
    description: "Close a terminal and stop what runs in it.",
    parameters: z.object({ sessionId }),
    deferred: true,
    execute: ({ sessionId }, exec) => find(exec).close().then(() => ({ closed: sessionId })),
  });

  ctx.tools.register({
    name: "terminal_list",
    description: "List your terminals.",
    parameters: z.object({}),
    readOnly: true,
    deferred: true,
    execute: (_, exec) => ({
      terminals: Array.from(
        ownedBy(exec),
        ([sessionId, { name, terminal }]) => ({ sessionId, name, status: terminal.status }),
      ),
    }),
  });
}

function render({ viewport, waitReason, truncated, refusals = [] }: Shown): string {
  const notes = [...refusals, NOTES[waitReason]].map((note) => `\n[${note}]`).join("");
  return `${truncated ? "[earlier output has left the scrollback]\n" : ""}${viewport}${notes}`;
}
