/** `/help`: the commands by what they are for, and the keys. */
import { oneLine } from "../../../lib/text/mod.ts";
import type { Command } from "../../core/commands/mod.ts";

/** A command that is in none, such as a skill or a plugin's, is listed after them. */
const GROUPS = {
  "Conversation": "new resume retry compact copy rename export feedback help quit",
  "Changes to files": "diff undo redo rewind",
  "Work": "plan goal jobs shell",
  "Model and cost": "model login cost context",
  "What it may do": "permission rules trust forward",
  "Extensions": "skills mcp preset reload",
};

const KEYS = [
  ["enter", "Send. While it works: steer the next step"],
  ["tab", "Complete. While it works: queue for the next turn"],
  ["ctrl+j", "New line; also shift+enter, alt+enter, or \\ then enter"],
  ["esc", "Stop. Twice, when idle: go back to an earlier message"],
  ["↑ ↓", "History; ↑ first takes back a message that waits"],
  ["ctrl+r", "Search history"],
  ["ctrl+g", "Write the message in your editor"],
  ["ctrl+v", "Attach the clipboard's image; or paste an image's path"],
  ["@", "Mention a file, or a conversation with @session:"],
  ["!", "Run a command"],
  ["shift+tab", "Plan mode on or off"],
  ["ctrl+t", "Background jobs and subagents"],
  ["ctrl+o", "Unfold or fold reasoning, output and context"],
  ["ctrl+l", "Draw the conversation anew"],
  ["ctrl+c", "Clear the message, or stop; twice to quit"],
];

export function help(commands: readonly Command[]): string {
  const rest = new Map(commands.map(({ name, description }) => [name, [`/${name}`, oneLine(description, 200)]]));
  const groups = Object.entries(GROUPS).map(([title, names]) => {
    const known = names.split(" ").filter((name) => rest.has(name));
    const text = table(title, known.map((name) => rest.get(name)!));
    for (const name of known) rest.delete(name);
    return text;
  });
  return [...groups, table("More", [...rest.values()]), table("Keys", KEYS)].filter(Boolean).join("\n\n");
}

function table(title: string, rows: readonly string[][]): string {
  return rows.length ? [title, ...rows.map(([left, right]) => `  ${left.padEnd(12)} ${right}`)].join("\n") : "";
}
