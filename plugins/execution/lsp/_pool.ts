/** One lazy process for each server and family of agents, confined as their commands are. */
import { codeOf, type Context, type Disposer, TenonError } from "tenon";
import type { Execution } from "../../core/tools/mod.ts";
import { guardedFs, type Policy, readable, within } from "../../policy/sandbox/mod.ts";
import { placeFor } from "../shell/mod.ts";
import { type Answer, uriOf } from "./_answers.ts";
import { CHANGED, CREATED, DELETED, type Document, type Query, Server, type Spec } from "./_server.ts";

type Ctx = Context<["app", "fs", "sandboxPolicy", "subprocess"]>;

interface Slot {
  /** The last query in line. */
  queue: Promise<unknown>;
  running?: { server: Server; mode: string; close: Disposer; versions: Map<string, string> };
}

const MAX_FILE_BYTES = 4_000_000;
/** A server may take minutes to index a project again, so it outlasts a short pause. */
const IDLE_MS = 600_000;

export class Pool {
  #ctx: Ctx;
  #specs: readonly Spec[];
  #slots = new WeakMap<object, Map<Spec, Slot>>();

  constructor(ctx: Ctx, specs: readonly Spec[]) {
    this.#ctx = ctx;
    this.#specs = specs;
    ctx.on("agent/dormant", async ({ agent, idleMs }) => {
      if (idleMs < IDLE_MS) return;
      for (const { running } of this.#slots.get(agent)?.values() ?? []) await running?.close();
    });
  }

  async query(query: Query & { file_path: string }, exec: Execution): Promise<Answer> {
    const { fs, sandboxPolicy } = this.#ctx;
    const policy = sandboxPolicy.resolve({ agent: sandboxPolicy.resolve(exec).owner });
    const [path, root] = await Promise.all([
      readable(this.#ctx, exec, query.file_path),
      fs.resolve(".", policy.agent?.cwd),
    ]);
    const extension = path.match(/\.[^./]*$/)?.[0].toLowerCase() ?? "";
    const spec = this.#specs.find(({ languages }) => languages.has(extension));
    if (!spec) {
      throw new TenonError("LSP_UNAVAILABLE", `No language server is set up for ${query.file_path}; use grep.`);
    }
    if (!within(root, path)) {
      throw new TenonError("LSP_OUTSIDE_WORKSPACE", `Cannot query ${path}: it is outside ${root}.`);
    }

    const slots = this.#slots.get(policy.agent ?? this) ?? new Map<Spec, Slot>();
    const slot = slots.get(spec) ?? { queue: Promise.resolve() };
    this.#slots.set(policy.agent ?? this, slots.set(spec, slot));
    const turn = slot.queue.then(async () => {
      const text = new TextDecoder().decode(await guardedFs(this.#ctx).readBytes(path, MAX_FILE_BYTES, exec.signal));
      const lines = text.split(/\r\n?|\n/).length;
      if (query.operation !== "diagnostics" && query.line! > lines) {
        throw new TenonError("LSP_BAD_POSITION", `There is no line ${query.line}: ${query.file_path} has ${lines}.`);
      }
      const document = { uri: uriOf(path), languageId: spec.languages.get(extension)!, text };
      const attempt = () => this.#attempt(slot, { spec, policy, root, query, document }, exec.signal);
      return attempt().catch((error) => codeOf(error) === "LSP_STOPPED" ? attempt() : Promise.reject(error));
    });
    slot.queue = turn.catch(() => {});
    return turn;
  }

  async #attempt(
    slot: Slot,
    { spec, policy, root, query, document }: {
      spec: Spec;
      policy: Policy;
      root: string;
      query: Query;
      document: Document;
    },
    signal: AbortSignal,
  ): Promise<Answer> {
    signal.throwIfAborted();
    const versions = await this.#versions(spec, policy, root, signal);
    const isNew = !slot.running?.server.isAlive || slot.running.mode !== policy.mode;
    if (isNew) {
      await slot.running?.close();
      const { spawner, env } = await placeFor(this.#ctx, policy);
      const argv = [spec.command, ...spec.args];
      const server = new Server(
        spec,
        await spawner.spawn({ argv, cwd: root, env: { ...spec.env, ...env }, stdin: "piped" }),
        root,
      );
      const close = this.#ctx.effect(() => () => server.close());
      slot.running = { server, mode: policy.mode, versions, close: policy.agent?.ctx.effect(() => close) ?? close };
    }
    const running = slot.running!;
    const changes = [...new Set([...running.versions.keys(), ...versions.keys()])].flatMap((path) => {
      const [was, is] = [running.versions.get(path), versions.get(path)];
      return was === is ? [] : { uri: uriOf(path), type: !was ? CREATED : is ? CHANGED : DELETED };
    });
    running.versions = versions;
    // A server that is given up on may be stuck, and would hold up every later query.
    signal.addEventListener("abort", running.close);
    try {
      signal.throwIfAborted();
      if (isNew) await running.server.initialize().catch((error) => running.close().then(() => Promise.reject(error)));
      const answer = await running.server.query(query, [document], changes);
      const marked = await this.#withByteOrderMarks(answer, root, document, versions);
      return marked.length ? await running.server.query(query, [document, ...marked], []) : answer;
    } catch (error) {
      if (!signal.aborted) throw error;
      await running.close();
      throw signal.reason;
    } finally {
      signal.removeEventListener("abort", running.close);
    }
  }

  /** Some servers count the mark as a character when they read a file themselves. Given the text, they cannot. */
  async #withByteOrderMarks(
    answer: Answer,
    root: string,
    { uri, languageId }: Document,
    sources: Map<string, string>,
  ): Promise<Document[]> {
    const onFirstLines = answer.kind === "locations" ? answer.locations.filter(({ line }) => line === 1) : [];
    const documents: Document[] = [];
    for (const path of new Set(onFirstLines.map(({ path }) => `${root}/${path}`))) {
      if (!sources.has(path) || uriOf(path) === uri) continue;
      const bytes = await guardedFs(this.#ctx).readBytes(path, MAX_FILE_BYTES).catch(() => undefined);
      if (bytes?.subarray(0, 3).toHex() !== "efbbbf") continue;
      documents.push({ uri: uriOf(path), languageId, text: new TextDecoder().decode(bytes) });
    }
    return documents;
  }

  /** Servers leave watching files to their client. Looking before each query works on any machine, and cannot lag. */
  async #versions(spec: Spec, policy: Policy, root: string, signal: AbortSignal): Promise<Map<string, string>> {
    const { fs } = this.#ctx;
    const pattern = `**/*@(${[...spec.languages.keys()].join("|")})`;
    const denial = fs.remote ? undefined : (path: string) => policy.denial("read", path);
    const paths = (await fs.glob(pattern, { cwd: root, denial, signal })).items.map((path) => `${root}/${path}`);
    return new Map(
      await Promise.all(paths.map(async (path) => [path, JSON.stringify(await fs.stat(path)) ?? ""] as const)),
    );
  }
}
