/** Choosing a stored conversation. */
import type { SessionSummary } from "../../core/sessions/mod.ts";
import { Choice, type Dialog, titleLines } from "./_dialog.ts";
import { Editor } from "./_editor.ts";
import { around, fit, hang, pad } from "./_layout.ts";
import { dim, plain } from "./_style.ts";

const ROWS = 10;
const UNITS = [["d", 86_400_000], ["h", 3_600_000], ["m", 60_000]] as const;

/** Those of the folder `here` come first, and then the most recently used. */
export function picker(sessions: readonly SessionSummary[], here: string, answer: (id?: string) => void): Dialog {
  const sorted = sessions.toSorted((a, b) =>
    Number(b.cwd === here) - Number(a.cwd === here) || b.updatedAt - a.updatedAt
  );
  const [choice, filter] = [new Choice(), new Editor()];
  let found = sorted;
  return {
    view(width, height) {
      const [shown, first] = around(found, choice.index, ROWS);
      const rows = shown.map(({ title, id, cwd, updatedAt }) => {
        const place = cwd === here ? "" : dim(`  ${plain(cwd)}`);
        return [fit(`${pad(ago(updatedAt), 9)}${plain(title || id)}${place}`, width - 2)];
      });
      const [typed] = filter.view(width - 2, 1);
      return [
        ...titleLines("Resume a conversation", width),
        ...hang("  ", [typed + (filter.text ? "" : dim("Type to search"))]),
        "",
        ...rows.length ? choice.view(rows, height - 3, first) : [dim("  None matches.")],
      ];
    },
    hint: "↑↓ choose · enter resumes · esc goes back",
    press(key) {
      if (key.name === "escape" || key.name === "ctrl+c") answer();
      else if (key.name === "enter") found.length && answer(found[choice.index].id);
      else if (!choice.press(key, found.length) && filter.press(key)) {
        const words = filter.text.toLowerCase().split(/\s+/);
        const textOf = ({ title, cwd }: SessionSummary) => `${title} ${cwd === here ? "" : cwd}`.toLowerCase();
        found = sorted.filter((session) => words.every((word) => textOf(session).includes(word)));
        choice.index = 0;
      }
    },
  };
}

function ago(time: number): string {
  const passed = Date.now() - time;
  const unit = UNITS.find(([, ms]) => passed >= ms);
  return unit ? `${Math.floor(passed / unit[1])}${unit[0]} ago` : "just now";
}
