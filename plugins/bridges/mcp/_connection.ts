/** Keeps one server connected and the lists of what it offers current. */
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  PromptListChangedNotificationSchema,
  ResourceListChangedNotificationSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { setDeadline } from "../../../lib/abort/mod.ts";
import { explain } from "./_errors.ts";
import { type Host, Link, NO_TIMEOUT } from "./_link.ts";
import { listOffer, NOTHING, type Offer } from "./_offer.ts";
import type { McpServer, McpStatus } from "./mod.ts";

const CHANGES = [
  ToolListChangedNotificationSchema,
  PromptListChangedNotificationSchema,
  ResourceListChangedNotificationSchema,
];
const MAX_DELAY_MS = 30_000;
/** A link that lasted this long wipes out the failures before it. */
const STABLE_MS = 30_000;
const MAX_FAILURES = 10;

export class Connection {
  state: McpStatus["state"] = "connecting";
  problem?: string;
  instructions?: string;
  stopped = false;
  /** Resolves when the first attempt, or the latest new listing, has ended. It never rejects. */
  settled: Promise<unknown> = Promise.resolve();
  /** With its inputs filled in, once it has been started. */
  server: McpServer;
  link?: Link;
  #host: Host;
  #onOffer: (offer: Offer) => Promise<void>;
  #attempt?: Promise<void>;
  #timer?: ReturnType<typeof setTimeout>;
  #failures = 0;
  #stale = false;

  constructor(host: Host, server: McpServer, onOffer: (offer: Offer) => Promise<void>) {
    this.#host = host;
    this.server = server;
    this.#onOffer = onOffer;
  }

  /** Tries once, in place of any link that there is. Only a server that has worked is tried again unasked. */
  start(prepare: () => Promise<McpServer>): Promise<unknown> {
    const restart = async (): Promise<void> => {
      const server = await prepare();
      await this.link?.close("it was replaced");
      await this.#attempt;
      clearTimeout(this.#timer);
      this.#timer = undefined;
      this.server = server;
      this.state = "connecting";
      this.#failures = MAX_FAILURES;
      await this.connect();
    };
    return this.settled = this.settled.then(restart);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.#timer);
    await this.link?.close("it was shut down");
    await this.#attempt;
  }

  /** Tries now, unless it is connected or is trying already. */
  connect(): Promise<void> {
    if (this.stopped || this.state === "connected") return Promise.resolve();
    return this.#attempt ??= this.#open().finally(() => this.#attempt = undefined);
  }

  async #open(): Promise<void> {
    const { unusable, startupTimeoutMs = 30_000 } = this.server;
    await this.link?.close("it was replaced");
    if (this.stopped) return;
    const link = this.link = new Link(this.#host, this.server);
    const giveUp = () => link.close(`it did not start within ${startupTimeoutMs} ms; "startupTimeoutMs" allows more`);
    const clearDeadline = setDeadline(giveUp, startupTimeoutMs);
    // Servers send these without having said that they would.
    for (const change of CHANGES) link.client.setNotificationHandler(change, () => this.#refresh(link));
    try {
      if (unusable) throw new Error(unusable);
      await Promise.race([link.open(), link.lost]);
      await this.#onOffer(await listOffer(link, NO_TIMEOUT.timeout));
    } catch (error) {
      link.close(explain(this.#host.ctx, error));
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
      const delay = Math.min((this.server.reconnectDelayMs ?? 500) * 2 ** (this.#failures - 1), MAX_DELAY_MS);
      this.#timer = setTimeout(() => {
        this.#timer = undefined;
        this.connect();
      }, delay);
      return;
    }
    if (this.#failures === MAX_FAILURES) {
      this.#host.warn(`MCP server "${this.server.name}" keeps failing, so its tools are withdrawn: ${problem}`);
    }
    await this.#onOffer(NOTHING);
  }

  /** However many notices arrive, one listing runs and one waits. */
  #refresh(link: Link): void {
    if (this.#stale) return;
    this.#stale = true;
    this.settled = Promise.all([this.settled, this.#attempt]).then(async () => {
      this.#stale = false;
      await this.#onOffer(await listOffer(link, this.server.startupTimeoutMs ?? 30_000));
    }).catch((error) => {
      if (!link.problem) {
        this.#host.warn(`MCP server "${this.server.name}" keeps its earlier lists: ${explain(this.#host.ctx, error)}.`);
      }
    });
  }
}
