/** Choosing a stored conversation, something typed before, a message to go back to, or a model. */
import { oneLine } from "../../../lib/text/mod.ts";
import type { ModelInfo, Offer } from "../../core/llm/mod.ts";
import type { SessionSummary } from "../../core/sessions/mod.ts";
import {
  REWIND_LABELS,
  type RewindChoice,
  type RewindPart,
  type RewindPoint,
} from "../../execution/checkpoints/mod.ts";
import { compactNumber } from "../../history/transcript/mod.ts";
import type { Dialogs } from "./_dialog.ts";
import { pad } from "./_layout.ts";
import { menu, type Option } from "./_menu.ts";
import { dim, dotted, plain } from "./_style.ts";

const UNITS = [["d", 86_400_000], ["h", 3_600_000], ["m", 60_000]] as const;

/** Those of the folder `here` come first, and then the most recently used. */
export function pickSession(
  dialogs: Dialogs,
  sessions: readonly SessionSummary[],
  here: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const options = sessions.toSorted((a, b) =>
    Number(b.cwd === here) - Number(a.cwd === here) || b.updatedAt - a.updatedAt
  )
    .map(({ id, title, cwd, updatedAt }) => {
      const place = cwd === here ? "" : `  ${cwd}`;
      return { value: id, text: title + place, line: pad(ago(updatedAt), 9) + plain(title || id) + dim(plain(place)) };
    });
  return dialogs.show(menu({ title: "Resume a conversation", verb: "resumes", options }), { signal });
}

export function pickTyped(dialogs: Dialogs, typed: readonly string[]): Promise<string | undefined> {
  const options = typed.map((text) => ({ value: text, text, line: plain(oneLine(text, 300)) }));
  return dialogs.show(menu({ title: "Search what you typed before", verb: "edits it", options }));
}

export async function pickRewind(
  dialogs: Dialogs,
  points: readonly RewindPoint[],
  signal: AbortSignal,
): Promise<RewindChoice | null> {
  const choose = <T>(title: string, options: Option<T>[]) =>
    dialogs.show(menu({ title, verb: "chooses", options }), { signal });
  const messages = points.toReversed().map(({ turn, text }) => ({
    value: turn,
    text: oneLine(text, 200) || "[image]",
  }));
  const parts = Object.entries(REWIND_LABELS).map(([part, text]) => ({ value: part as RewindPart, text }));
  const turn = await choose("Go back to just before which message?", messages);
  const part = turn && await choose("What should go back?", parts);
  return part ? { turn, part } : null;
}

/** Resolves to `PROVIDER/ID`. A model that is not listed can be typed. */
export function pickModel(
  dialogs: Dialogs,
  current: string | undefined,
  offers: readonly Offer[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const options = offers.flatMap(({ provider, models }) =>
    models.map((model) => {
      const text = `${provider}/${model.id}`;
      return { value: text, text, line: `${plain(text)}  ${dim(factsOf(model))}` };
    })
  );
  const typed = (text: string) => /^[\w-]+\/\S+$/.test(text) ? { value: text, text } : undefined;
  const unlisted = offers.filter(({ models }) => models.length === 0).map(({ provider }) => `${provider}/ID`);
  const title = current ? `Choose a model in place of ${current}.` : "Choose a model.";
  const advice = options.length && !unlisted.length
    ? ""
    : ` For others, type ${unlisted.join(" or ") || "PROVIDER/ID"}.`;
  return dialogs.show(menu({ title: title + advice, verb: "uses it", options, current, typed }), { signal });
}

function factsOf({ contextWindow, isWindowGuessed, price }: ModelInfo): string {
  const dollars = (amount: number) => `$${Number(amount.toPrecision(3))}`;
  return dotted(
    contextWindow && !isWindowGuessed && `${compactNumber(contextWindow)} window`,
    price && `${dollars(price.input)} in, ${dollars(price.output)} out`,
  );
}

function ago(time: number): string {
  const passed = Date.now() - time;
  const unit = UNITS.find(([, ms]) => passed >= ms);
  return unit ? `${Math.floor(passed / unit[1])}${unit[0]} ago` : "just now";
}
