/** Who answers when a server needs a person. */
import type { Context } from "tenon";
import { type Agent, rootOf } from "../../core/agents/mod.ts";
import type { Question } from "../../work/questions/mod.ts";
import type { Person } from "./mod.ts";

/** The person at `agent`, or at the agent that it works for, if there is one. */
export function personAt(ctx: Context<[]>, at: Agent | undefined, signal: AbortSignal): Person | undefined {
  const [service, agent] = [ctx.get("userQuestions"), at && rootOf(at)];
  if (!agent || !service?.canAsk(agent)) return undefined;
  return {
    signal,
    ask: (questions, withdrawn = signal) =>
      service.ask({ agent, questions, signal: AbortSignal.any([signal, withdrawn]) }),
  };
}

/** Asks all of `people` at once, and from then on only the one who answered. Its signal aborts once all have left. */
export function firstToAnswer(people: readonly Person[]): Person | undefined {
  if (people.length <= 1) return people[0];
  let asked = people;
  const gone = new AbortController();
  for (const { signal } of people) {
    signal.addEventListener("abort", () => asked.every(({ signal }) => signal.aborted) && gone.abort());
  }
  return {
    signal: gone.signal,
    async ask(questions, withdrawn = gone.signal) {
      const answered = new AbortController();
      const signal = AbortSignal.any([withdrawn, answered.signal]);
      const asking = asked.map(async (person) => ({ person, answers: await person.ask(questions, signal) }));
      const { person, answers } = await Promise.any(asking).catch(({ errors }: AggregateError) => {
        // Those who are still there say why it failed.
        throw errors[asked.findIndex(({ signal }) => !signal.aborted)] ?? errors[0];
      });
      asked = [person];
      answered.abort();
      return answers;
    },
  };
}

/** The label that the person picks, if they pick one. */
export async function choose(
  person: Person,
  question: Pick<Question, "question" | "url">,
  labels: readonly string[],
): Promise<string | undefined> {
  const options = labels.map((label) => ({ label }));
  const [answer] = await person.ask([{ id: "choice", header: "MCP", ...question, options }]);
  return answer.selected[0];
}

/** For a `catch`. A front end may find out only on being asked that its client answers no questions. */
export function ifNobodyAnswers(error: unknown): undefined {
  if (Object(error).code !== "NO_PROVIDER") throw error;
}

/** Gives a function that starts each piece of work when those before it have ended, however they did. */
export function inTurns(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return <T>(work: () => Promise<T>) => last = last.then(work, work) as Promise<T>;
}
