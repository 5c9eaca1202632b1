/** Requests to one server, with whatever it needs of a person on the way: an answer, a visit to a page, a sign-in. */
// @ts-types="@modelcontextprotocol/sdk/types"
import {
  type ElicitRequestParams,
  type ElicitResult,
  ErrorCode,
  McpError,
  ResultSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { AsyncLocalStorage } from "node:async_hooks";
import { type Context, type JsonObject, TenonError } from "tenon";
import { setDeadline, unlessAborted } from "../../../lib/abort/mod.ts";
import { oneLine } from "../../../lib/text/mod.ts";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import type { Connection } from "./_connection.ts";
import { explain, statusOf } from "./_errors.ts";
import { type Link, NO_TIMEOUT } from "./_link.ts";
import { Refusal } from "./_oauth.ts";
import { choose, firstToAnswer, ifNobodyAnswers, inTurns, personAt } from "./_person.ts";
import type { Person } from "./mod.ts";

export interface Caller {
  agent?: Agent;
  signal: AbortSignal;
}

interface OpenRequest {
  agent?: Agent;
  ended: Promise<void>;
}

type Result = Record<string, unknown>;

export class Requests {
  #ctx: Context<["app"]>;
  #connection: Connection;
  #open = new Set<OpenRequest>();
  /** The request whose reply is being read, which the SDK does not tell its handlers. */
  #sending = new AsyncLocalStorage<OpenRequest>();
  /** A person is asked one thing at a time. */
  #queue = inTurns();
  #asking = 0;
  #askedAt = 0;
  /** How the latest offer to sign in ended. */
  #signedIn = { at: 0, worked: false };

  constructor(ctx: Context<["app"]>, connection: Connection) {
    this.#ctx = ctx;
    this.#connection = connection;
  }

  /** A request is repeated only when the server has said that it did not take it, and once for each reason. */
  async send(method: string, params: JsonObject, caller: Caller): Promise<Result> {
    const mended = new Set<string>();
    while (true) {
      const link = await this.#link(caller.signal);
      const began = performance.now();
      try {
        const result = await this.#sendOnce(link, { method, params }, caller);
        // The call may have changed the list, and a program's next call may rely on that.
        await unlessAborted(this.#connection.settled, caller.signal);
        return result;
      } catch (error) {
        caller.signal.throwIfAborted();
        const [reason, mend] = this.#remedy(error, link, caller, began) ?? [];
        if (!reason || mended.has(reason) || !await mend!()) throw this.#failure(error, link);
        mended.add(reason);
      }
    }
  }

  /** Over HTTP a question comes in the reply to its request. Otherwise it may belong to any that is under way. */
  async elicit(request: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult> {
    const { name } = this.#connection.server;
    const own = this.#sending.getStore();
    const open = own && this.#open.has(own) ? [own] : [...this.#open];
    const sessions = Map.groupBy(open, ({ agent }) => agent && rootOf(agent));
    const person = firstToAnswer([...sessions].flatMap(([agent, requests]) => {
      const over = new AbortController();
      Promise.all(requests.map(({ ended }) => ended)).then(() => over.abort());
      return personAt(this.#ctx, agent, AbortSignal.any([over.signal, withdrawn])) ?? [];
    }));
    const caution = sessions.size > 1 ? "(This may be for another session, which is calling it too.) " : "";
    const shown = { ...request, message: caution + request.message };
    const { elicit } = await import("./_elicit.ts");
    const result = person &&
      await this.#inTurn(() => elicit(this.#ctx, name, shown, person)).catch((error) =>
        person.signal.aborted ? { action: "cancel" as const } : ifNobodyAnswers(error)
      );
    if (!result) this.#ctx.warn(`MCP server "${name}" asked, with nobody to answer: ${oneLine(request.message, 200)}`);
    return result ?? { action: "cancel" };
  }

  async #link(signal: AbortSignal): Promise<Link> {
    const connection = this.#connection;
    if (connection.link?.problem) await connection.link.lost; // Lets `state` catch up.
    if (connection.state === "connecting") await unlessAborted(connection.connect(), signal);
    if (connection.state === "connected") return connection.link!;
    throw this.#error("MCP_UNAVAILABLE", `is not connected: ${connection.problem}`);
  }

  /** The time is kept here and not by the SDK, so that it can stand still while a person answers. */
  async #sendOnce(link: Link, request: { method: string; params: JsonObject }, caller: Caller): Promise<Result> {
    const timeout = this.#connection.server.timeoutMs ?? 60_000;
    // The SDK never removes its listener, and would later cancel calls that have long ended.
    const own = new AbortController();
    const cancel = () => own.abort("The call was cancelled.");
    const giveUp = () => own.abort("The call timed out.");
    const excused = () => this.#asking ? performance.now() : this.#askedAt;
    const clearTotal = setDeadline(giveUp, 10 * timeout, excused);
    let clearSilence = setDeadline(giveUp, timeout, excused);
    const onprogress = (): void => {
      clearSilence();
      clearSilence = setDeadline(giveUp, timeout, excused);
    };
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    const open = { agent: caller.agent, ended };
    this.#open.add(open);
    caller.signal.addEventListener("abort", cancel);
    try {
      caller.signal.throwIfAborted();
      const options = { ...NO_TIMEOUT, signal: own.signal, onprogress };
      return await this.#sending.run(open, () => link.client.request(request, ResultSchema, options));
    } catch (error) {
      if (!own.signal.aborted) throw error;
      const problem = `did not answer in time; its "timeoutMs" is ${timeout}. The call may have had effects.`;
      throw this.#error("TOOL_TIMEOUT", problem);
    } finally {
      caller.signal.removeEventListener("abort", cancel);
      this.#open.delete(open);
      end();
      clearTotal();
      clearSilence();
    }
  }

  /** Why the server did not take a request, and what may change that. */
  #remedy(error: unknown, link: Link, caller: Caller, began: number): [string, () => Promise<unknown>] | undefined {
    const person = personAt(this.#ctx, caller.agent, caller.signal);
    if (statusOf(error) === 404) return ["session", () => link.close("its session expired").then(() => true)];
    if (error instanceof Refusal) return ["access", () => this.#inTurn(() => this.#signIn(link, person, began))];
    if (!(error instanceof McpError) || error.code !== ErrorCode.UrlElicitationRequired) return undefined;
    const visit = async () =>
      (await import("./_elicit.ts")).visitFirst(this.#ctx, this.#connection.server.name, error.data, person);
    return ["visit", () => this.#inTurn(visit)];
  }

  async #signIn(link: Link, person: Person | undefined, began: number): Promise<boolean> {
    // Calls that were refused together share one question.
    if (this.#signedIn.at > began) return this.#signedIn.worked;
    const authorization = link.authorization!;
    const scope = authorization.challenge?.scope;
    const question = `The MCP server "${authorization.server.name}" asks you to sign in${
      scope ? ` for: ${scope}` : ""
    }.`;
    const picked = person && await choose(person, { question }, ["Sign in", "Not now"]).catch(ifNobodyAnswers);
    this.#signedIn = { at: performance.now(), worked: false };
    if (picked === "Sign in") await (await import("./_oauth_login.ts")).signIn(authorization, person!);
    else await authorization.remember();
    this.#signedIn = { at: performance.now(), worked: picked === "Sign in" };
    return this.#signedIn.worked;
  }

  #inTurn<T>(ask: () => Promise<T>): Promise<T> {
    this.#asking++;
    return this.#queue(ask).finally(() => {
      this.#asking--;
      this.#askedAt = performance.now();
    });
  }

  #failure(error: unknown, link: Link): TenonError {
    if (error instanceof TenonError) return error;
    if (error instanceof Refusal) return this.#error("MCP_SIGN_IN", `did not take the call: ${error.message}.`);
    if (!link.problem) return this.#error("MCP_ERROR", `failed: ${explain(this.#ctx, error)}.`);
    return this.#error("MCP_DISCONNECTED", `was lost during the call, which may have had effects: ${link.problem}`);
  }

  #error(code: string, problem: string): TenonError {
    return new TenonError(code, `MCP server "${this.#connection.server.name}" ${problem}`);
  }
}
