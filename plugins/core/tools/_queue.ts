import { parseArguments } from "./_arguments.ts";
import { Call, type Environment, failure, notDispatched } from "./_call.ts";
import type { ParsedArguments, QueueOptions, Tool, ToolCall, ToolQueue, ToolResult } from "./mod.ts";

/** Two chains keep the order: one admits calls and one commits results. Only bodies overlap. */
export class Queue implements ToolQueue {
  #environment: Environment;
  #options: QueueOptions;
  /** Resolves when the next call may be looked at. */
  #admission: Promise<unknown> = Promise.resolve();
  /** Resolves when every call so far has its result. */
  #commits: Promise<unknown> = Promise.resolve();
  #running = 0;
  #onFree?: () => void;

  constructor(environment: Environment, options: QueueOptions) {
    this.#environment = environment;
    this.#options = options;
  }

  submit(request: ToolCall): Promise<ToolResult> {
    const earlier = this.#commits;
    const admitted = Promise.withResolvers<void>();
    const result = this.#admission.then(() => this.#run(request, earlier, admitted.resolve));
    this.#admission = admitted.promise;
    this.#commits = result.then(() => admitted.resolve(), () => earlier.then(() => admitted.resolve()));
    return result;
  }

  async #run(request: ToolCall, earlier: Promise<unknown>, admitNext: () => void): Promise<ToolResult> {
    const { limit, resolve } = this.#environment;
    const { signal, onStart, onResult } = this.#options;
    let tool: Tool | undefined;
    let parsed: ParsedArguments | undefined;
    let call: Call | undefined;
    let refusal: unknown;
    let parallel = false;
    try {
      tool = resolve(request.name);
      parsed = await parseArguments(tool, request.arguments);
      parallel = (tool.isConcurrencySafe?.(parsed.arguments) ?? tool.readOnly) === true;
      call = new Call(this.#environment, tool, request.callId, parsed.arguments, this.#options);
    } catch (error) {
      refusal = error;
    }

    if (!parallel) await earlier;
    else if (this.#running >= limit) await new Promise<void>((free) => this.#onFree = free);
    onStart?.(request, tool, parsed);
    if (signal?.aborted) [call, refusal] = [undefined, notDispatched()];
    if (call) {
      await call.admit();
      this.#running++;
      if (parallel) admitNext();
      await call.execute();
      this.#running--;
      this.#onFree?.();
    }

    await earlier;
    const result = call ? await call.finish() : failure(refusal);
    onResult?.(request, result);
    return result;
  }
}
