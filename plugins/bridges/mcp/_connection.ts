/** Keeps one server connected and its list of tools current. */
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  ErrorCode,
  McpError,
  ResultSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { type JsonObject, TenonError } from "tenon";
import { setDeadline, unlessAborted } from "../../../lib/abort/mod.ts";
import { explain, type Host, Link, NO_TIMEOUT, statusOf } from "./_link.ts";
import type { McpServer, McpStatus } from "./mod.ts";

const MAX_DELAY_MS = 30_000;
/** A link that lasted this long wipes out the failures before it. */
const STABLE_MS = 30_000;
const MAX_FAILURES = 10;
const MAX_TOOLS = 10_000;

export class Connection {
  state: McpStatus["state"] = "connecting";
  problem?: string;
  instructions?: string;
  stopped = false;
  /** Resolves when the first attempt, or the latest new listing, has ended. It never rejects. */
  settled: Promise<unknown> = Promise.resolve();
  #host: Host;
  #server: McpServer;
  #onTools: (listed: readonly unknown[]) => Promise<void>;
  #link?: Link;
  #attempt?: Promise<void>;
  #timer?: ReturnType<typeof setTimeout>;
  #failures = 0;
  #stale = false;

  constructor(host: Host, server: McpServer, onTools: (listed: readonly unknown[]) => Promise<void>) {
    this.#host = host;
    this.#server = server;
    this.#onTools = onTools;
  }

  /** Tries once. Only a server that has worked is tried again unasked. */
  start(): Promise<unknown> {
    [this.state, this.#failures] = ["connecting", MAX_FAILURES];
    return this.settled = this.#connect();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.#timer);
    await this.#link?.close("it was shut down");
    await this.#attempt;
  }

  /** A call is repeated only when the server has said that it did not take it. */
  async call(name: string, args: JsonObject, signal: AbortSignal, mayRepeat = true): Promise<Record<string, unknown>> {
    if (this.#link?.problem) await this.#link.lost; // Lets `state` catch up.
    if (this.state === "connecting") await unlessAborted(this.#connect(), signal);
    if (this.state !== "connected") throw this.#error("MCP_UNAVAILABLE", `is not connected: ${this.problem}`);
    const [link, timeout] = [this.#link!, this.#server.timeoutMs ?? 60_000];
    // The SDK never removes its listener, and would later cancel calls that have long ended.
    const own = new AbortController();
    const abort = () => own.abort("The call was cancelled.");
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    try {
      const options = {
        signal: own.signal,
        timeout,
        maxTotalTimeout: 10 * timeout,
        resetTimeoutOnProgress: true,
        onprogress() {},
      };
      const result = await link.client.request(
        { method: "tools/call", params: { name, arguments: args } },
        ResultSchema,
        options,
      );
      // The call may have changed the list, and a program's next call may rely on that.
      await unlessAborted(this.settled, signal);
      return result;
    } catch (error) {
      signal.throwIfAborted();
      if (statusOf(error) === 404 && mayRepeat) {
        await link.close("its session expired");
        return await this.call(name, args, signal, false);
      }
      if (link.problem) {
        throw this.#error("MCP_DISCONNECTED", `was lost during the call, which may have had effects: ${link.problem}`);
      }
      if (error instanceof McpError && error.code === ErrorCode.RequestTimeout) {
        throw this.#error(
          "TOOL_TIMEOUT",
          `did not answer in time; its "timeoutMs" is ${timeout}. The call may have had effects.`,
        );
      }
      throw this.#error("MCP_ERROR", `failed: ${explain(error)}.`);
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }

  #connect(): Promise<void> {
    if (this.stopped || this.state === "connected") return Promise.resolve();
    return this.#attempt ??= this.#open().finally(() => this.#attempt = undefined);
  }

  async #open(): Promise<void> {
    const { unusable, startupTimeoutMs = 30_000 } = this.#server;
    await this.#link?.close("it was replaced");
    if (this.stopped) return;
    const link = this.#link = new Link(this.#host);
    const giveUp = () => link.close(`it did not start within ${startupTimeoutMs} ms; "startupTimeoutMs" allows more`);
    const clearDeadline = setDeadline(giveUp, startupTimeoutMs);
    // Servers send this without having said that they would.
    link.client.setNotificationHandler(ToolListChangedNotificationSchema, () => this.#refresh(link));
    try {
      if (unusable) throw new Error(unusable);
      await Promise.race([link.open(this.#server), link.lost]);
      await this.#onTools(await listTools(link, NO_TIMEOUT.timeout));
    } catch (error) {
      link.close(explain(error));
    } finally {
      clearDeadline();
    }
    if (link.problem) return await this.#retry(link.problem);

    const since = Date.now();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#failures >= MAX_FAILURES) this.#failures = 0;
    [this.state, this.problem, this.instructions] = ["connected", undefined, link.client.getInstructions()];
    link.lost.then((problem) => {
      if (Date.now() - since >= STABLE_MS) this.#failures = 0;
      return this.#retry(problem);
    });
  }

  async #retry(problem: string): Promise<void> {
    this.problem = problem;
    // A call tries at once. That does not count, or a busy program would use up every try in a moment.
    if (this.#timer !== undefined) return;
    this.state = this.stopped || ++this.#failures >= MAX_FAILURES ? "failed" : "connecting";
    if (this.stopped) return;
    if (this.state === "connecting") {
      const delay = Math.min((this.#server.reconnectDelayMs ?? 500) * 2 ** (this.#failures - 1), MAX_DELAY_MS);
      this.#timer = setTimeout(() => {
        this.#timer = undefined;
        this.#connect();
      }, delay);
    } else if (this.#failures === MAX_FAILURES) {
      this.#host.warn(`MCP server "${this.#server.name}" keeps failing, so its tools are withdrawn: ${problem}`);
      await this.#onTools([]);
    }
  }

  /** However many notices arrive, one listing runs and one waits. */
  #refresh(link: Link): void {
    if (this.#stale) return;
    this.#stale = true;
    this.settled = Promise.all([this.settled, this.#attempt]).then(async () => {
      this.#stale = false;
      await this.#onTools(await listTools(link, this.#server.startupTimeoutMs ?? 30_000));
    }).catch((error) => {
      if (!link.problem) {
        this.#host.warn(`MCP server "${this.#server.name}" keeps its earlier tools: ${explain(error)}.`);
      }
    });
  }

  #error(code: string, problem: string): TenonError {
    return new TenonError(code, `MCP server "${this.#server.name}" ${problem}`);
  }
}

/** Entries are not checked here, as the SDK would, so that one bad tool does not cost the rest. */
async function listTools({ client }: Link, timeout: number): Promise<unknown[]> {
  const listed: unknown[] = [];
  const cursors = new Set<unknown>();
  let cursor: unknown;
  do {
    cursors.add(cursor);
    const page = await client.request({ method: "tools/list", params: cursor ? { cursor } : {} }, ResultSchema, {
      timeout,
    })
      .catch((error) =>
        client.transport && !client.getServerCapabilities()?.tools
          ? { tools: [], nextCursor: "" }
          : Promise.reject(error)
      );
    if (!Array.isArray(page.tools)) throw new Error('its answer to tools/list has no "tools"');
    if (listed.length + page.tools.length > MAX_TOOLS || cursors.size > MAX_TOOLS) {
      throw new Error(`it lists more than ${MAX_TOOLS} tools`);
    }
    listed.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor && !cursors.has(cursor));
  return listed;
}
