/** `/undo`, `/redo`, `/diff` and `/rewind`. A chat puts a picker in front of the last. */
import { TenonError } from "tenon";
import { oneLine } from "../../../lib/text/mod.ts";
import type { Agent } from "../../core/agents/mod.ts";
import type { Command } from "../../core/commands/mod.ts";
import { conversation } from "../../core/conversation/mod.ts";
import { type Checkpoints, parseRewind, type Restored, REWIND_USAGE, rewindPoints, type Target } from "./mod.ts";

const MAX_PATCH_LENGTH = 1_000_000;

export function commandsOf(checkpoints: Checkpoints): Command[] {
  /** A conversation that has not begun, as with `tenon "/undo"`, stands for its folder. */
  const targetOf = ({ session, cwd }: Agent): Target => session.latest("turn/start") ? session : { folder: cwd };

  const restoring = (name: "undo" | "redo", description: string): Command => ({
    name,
    description,
    async execute({ agent, input }) {
      const turn = /^turn (\d+)$/.exec(input)?.[1];
      if (input && !turn) {
        throw new TenonError("USAGE", `/${name} goes one turn at a time. To go further back, use /rewind.`);
      }
      return verdict(await checkpoints[name](targetOf(agent), turn ? Number(turn) : undefined));
    },
  });

  const diff: Command = {
    name: "diff",
    description: "Show what this session has changed, or one turn of it",
    hint: "[turn]",
    async execute({ agent, input }) {
      if (!/^\d*$/.test(input)) throw new TenonError("USAGE", "Use /diff, or /diff with the number of a turn.");
      const options = { turn: input ? Number(input) : undefined, maxLength: MAX_PATCH_LENGTH };
      const { summary, files, patches, warnings, turns } = await checkpoints.diff(targetOf(agent), options);
      const byTurn = turns.length > 1 || (input && turns.length) ? ` By turn: /diff ${turns.join(", ")}.` : "";
      const heading = `${input ? `Turn ${input}` : "In all"}: ${summary || "no changes"}.${byTurn}`;
      const more = files.length > patches.length + warnings.length
        ? ["Not every file is shown; tenon diff prints the whole patch."]
        : [];
      return [heading, ...warnings, ...more, patches.join("")].join("\n");
    },
  };

  const rewind: Command = {
    name: "rewind",
    description: "Go back to before an earlier message: files, conversation or both",
    hint: "[turn] [both|files|conversation]",
    async execute({ agent, input, signal }) {
      const points = rewindPoints(agent.session);
      if (points.length === 0) throw new TenonError("NOTHING_TO_RESTORE", "There is no earlier message to go back to.");
      const choice = input
        ? parseRewind(input)
        : await agent.ctx.waterfall("checkpoints/pick", { agent, points, signal }, () => undefined);
      if (choice === null) return "Nothing was changed.";
      if (!choice) {
        return [REWIND_USAGE, ...points.map(({ turn, text }) => `  ${turn}  ${oneLine(text, 70)}`)].join("\n");
      }

      const rewound = await checkpoints.rewind(agent, choice.turn, choice.part);
      const isShown = await agent.ctx.waterfall("checkpoints/rewound", { agent, ...rewound }, () => false);
      if (isShown || !rewound.open) return verdict(rewound);
      const copy = await conversation(agent.ctx).open(rewound.open);
      await copy.dispose();
      return verdict({ ...rewound, text: `${rewound.text}\nTo go on from there: tenon --resume ${copy.id}` });
    },
  };

  return [
    restoring("undo", "Take back what the latest turn changed; again, the one before"),
    restoring("redo", "Take back an undo"),
    diff,
    rewind,
  ];
}

function verdict({ text, left }: Restored): string {
  if (left.length) throw new TenonError("PARTLY_RESTORED", text);
  return text;
}
