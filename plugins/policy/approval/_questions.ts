/** The way of one question: to the rules, then to a person, whose answer may become a rule. */
import { type Context, messageOf } from "tenon";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import type { ApprovalDecision, ApprovalPrompt, ApprovalRequest, SavedRule } from "../../core/approval/mod.ts";
import type {} from "../secrets/mod.ts";
import { askPerson } from "./_asking.ts";
import { type Call, callOf } from "./_match.ts";
import { answerTo, type Need, needsOf } from "./_needs.ts";
import { describe, PROJECT, ruleOf, SavedRules, SESSION } from "./_saved.ts";
import { suggest } from "./_suggest.ts";
import type { Rule } from "./_syntax.ts";
import { hostDenial, logRuling } from "./_written.ts";

const YES: ApprovalDecision = { outcome: "allowed-once" };

export class Questions {
  readonly saved: SavedRules;
  #ctx: Context<[]>;
  /** By agent and kind: when those before have been answered. */
  #queues = new Map<string, Promise<unknown>>();
  /** By program and kind: a no, or a yes for the whole program. */
  #programs = new WeakMap<object, Map<string, ApprovalDecision>>();

  constructor(ctx: Context<[]>) {
    this.#ctx = ctx;
    this.saved = new SavedRules(ctx);
  }

  /** Questions of one kind wait for each other, since the first answer may settle the rest. */
  async decide(request: ApprovalRequest, written: readonly Rule[]): Promise<ApprovalDecision> {
    const needs = needsOf(request, written);
    const kind = JSON.stringify([request.toolName, needs]);
    const key = `${request.agent.id} ${kind}`;
    const earlier = this.#queues.get(key);
    const { promise: answered, resolve } = Promise.withResolvers<void>();
    const queue = Promise.all([earlier, answered]);
    this.#queues.set(key, queue);
    queue.then(() => this.#queues.get(key) === queue && this.#queues.delete(key));
    try {
      if (earlier) await unlessAborted(earlier, request.signal).catch(() => {});
      return await this.#decide(request, needs, kind, written);
    } finally {
      resolve();
    }
  }

  async #decide(
    request: ApprovalRequest,
    needs: readonly Need[],
    kind: string,
    written: readonly Rule[],
  ): Promise<ApprovalDecision> {
    const { agent, toolName, callId, host, parent } = request;
    for (const need of needs) {
      const reason = "host" in need && hostDenial(written, agent, need.host);
      if (reason) return { outcome: "rejected", reason };
    }

    const call = await callOf(this.#ctx, agent, toolName, request.arguments ?? {});
    const rules = [...written, ...await this.saved.list(agent)];
    const answers = needs.map((need) => answerTo(need, call, rules));
    if (needs.length > 0 && answers.every((answer) => answer !== undefined)) {
      logRuling(agent, "allow", answers.flat(), { toolName, callId, host });
      return YES;
    }

    const mayAsk = this.#ctx.get("approval")?.policy(agent) === "ask";
    const ofProgram = parent && mayAsk && needs.length ? this.#programs.getOrInsert(parent, new Map()) : undefined;
    const repeated = ofProgram?.get(kind);
    if (repeated) {
      const rule = { text: toolName, origin: "an answer to this program" };
      logRuling(agent, repeated === YES ? "allow" : "deny", [rule], { toolName, callId, host });
      return repeated;
    }

    const toSave = this.#toSave(needs.filter((_, index) => !answers[index]), call);
    const offers: ApprovalPrompt["offers"][number][] = [];
    if (toSave.length) offers.push({ outcome: "allowed-session", label: "for this session" });
    if (toSave.length && this.saved.hasProject(agent)) {
      offers.push({ outcome: "allowed-project", label: "always in this project" });
    }
    if (ofProgram) offers.push({ outcome: "allowed-program", label: `for all such ${toolName} calls of this program` });
    const { outcome, lasting, reason } = await askPerson(
      this.#ctx,
      request,
      { offers, rules: toSave.map(describe) },
      mayAsk,
    );

    if (lasting === "allowed-session") await this.saved.add(agent, SESSION, toSave);
    if (lasting === "allowed-project") await this.#saveForProject(request, toSave);
    if (lasting === "allowed-program") ofProgram!.set(kind, YES);
    const decision = reason ? { outcome, reason: `The user says: ${reason}` } : { outcome };
    if (outcome === "rejected") ofProgram?.set(kind, decision);
    return decision;
  }

  /** Nothing, unless the rules would spare this very question and hold no secret. */
  #toSave(needs: readonly Need[], call: Call): SavedRule[] {
    const suggested = suggest(needs, call);
    if ((this.#ctx.get("secrets")?.mask(suggested, { everything: true }) ?? suggested) !== suggested) return [];
    try {
      const rules = suggested.map((saved) => ruleOf(saved, SESSION));
      return needs.every((need) => answerTo(need, call, rules)) ? suggested : [];
    } catch {
      // No rule can be written for such a host or path.
      return [];
    }
  }

  async #saveForProject({ agent }: ApprovalRequest, rules: readonly SavedRule[]): Promise<void> {
    try {
      await this.saved.add(agent, PROJECT, rules);
    } catch (error) {
      this.#ctx.warn(`Cannot save the rule for this project, so it holds for this session only. ${messageOf(error)}`);
      await this.saved.add(agent, SESSION, rules);
    }
  }
}
