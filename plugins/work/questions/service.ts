import { type Context, Registry, TenonError } from "tenon";
import { unlessAborted } from "../../../lib/abort/mod.ts";
import * as tool from "./_tool.ts";
import type { Answer, Question, QuestionProvider, QuestionRequest, UserQuestions } from "./mod.ts";

export const name = "questions/service";

export function apply(ctx: Context<[]>): void {
  const providers = new Registry<QuestionProvider>("question provider");

  async function ask(request: QuestionRequest): Promise<Answer[]> {
    const { agent, questions, signal } = request;
    if (agent.parent) {
      throw new TenonError("DELEGATED_CALLER", "A subagent cannot ask the user. Put this in your final message.");
    }
    const provider = providers.get(agent.ctx.scope, "provider");
    if (!provider) {
      throw new TenonError("NO_PROVIDER", "There is nobody to ask. Use your judgement, and say what you assumed.");
    }
    if (new Set(questions.map(({ id }) => id)).size < questions.length) {
      throw new TenonError("INVALID_ARGS", "Two questions have the same id; give each its own.");
    }
    signal.throwIfAborted();
    agent.ctx.emit("question/asked", request);
    // A cancelled turn must close even if the front end never answers.
    const answers = await unlessAborted(provider.ask(request), signal);
    return questions.map((question) => settle(question, answers.find(({ id }) => id === question.id)));
  }

  ctx.provide("userQuestions", (caller): UserQuestions => ({
    registerProvider: (provider) => providers.add(caller, "provider", provider),
    canAsk: (agent) => !agent.parent && providers.get(agent.ctx.scope, "provider") !== undefined,
    ask,
  }));
  ctx.plugin(tool);
}

/** Holds every front end's answer to the same rules. */
function settle({ id, options = [], multiSelect }: Question, answer?: Answer): Answer {
  const custom = answer?.custom?.trim() || undefined;
  const chosen = options.map(({ label }) => label).filter((label) => answer?.selected?.includes(label));
  return { id, selected: multiSelect || chosen.length === 1 ? chosen : [], custom };
}
