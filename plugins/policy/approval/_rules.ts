/** The `ask` list. It reads commands as people write them; holding a disguised one is the sandbox's job. */
import { type Execution, textIn, type Traits } from "../../core/tools/mod.ts";

/** A rule with one of these words also covers any other tool that changes files. */
const CHANGE_WORDS = ["edit", "write"];

/** Words after which a command may start, though not always at once: `sudo -u root rm`, `find . -exec rm`. */
const LEADS_ON =
  /^(\w+\+?=.*|\d*[<>].*|[!{]|if|then|elif|else|do|while|until|function|time|coproc|sudo|doas|env|exec|eval|trap|command|builtin|nohup|nice|ionice|setsid|stdbuf|timeout|watch|xargs|parallel|find|busybox|ssh|su|(ba|z|da|k)?sh|pwsh)$/s;

/** Returns the first of `patterns` that a call matches, by its tool's name or by a command that it would run. */
export function compile(patterns: readonly string[]): (exec: Execution, tool?: Traits) => string | undefined {
  return ({ name, arguments: args }, tool) => {
    // A tool that says nothing of itself may still run what it calls a command.
    const script = textIn("command", tool?.kind ? tool : { roles: { command: "command", ...tool?.roles } }, args);
    const candidates = [
      name,
      ...tool?.kind === "change" && !CHANGE_WORDS.includes(name) ? CHANGE_WORDS : [],
      ...script === undefined ? [] : [script.trim(), ...commandsIn(script)],
    ];
    return patterns.find((pattern) => {
      const glob = pattern.split(/\s+/).join(" ");
      // `git push`, like `git push *`, is that command with any arguments or none.
      const stem = glob.replace(/ \*$/, "");
      return candidates.some((text) => matches(stem, text) || matches(`${stem} *`, text));
    });
  };
}

/**
 * Each simple command, unquoted and with single spaces. Operators divide even inside quotes, which finds what
 * `bash -c`, `eval` and `"$(...)"` hold, at the price of sometimes asking needlessly.
 */
function commandsIn(script: string): string[] {
  return script.replace(/\\\r?\n/g, "").replace(/\$(?=['"])|['"\\]/g, "").split(/[;&|()`\r\n]/).flatMap((command) => {
    const words = command.trim().split(/\s+/);
    const from = (start: number) => [words[start].replace(/^[^=<>]*\//, ""), ...words.slice(start + 1, start + 100)];
    const starts = LEADS_ON.test(from(0)[0]) ? [...words.keys()] : [0];
    return [words.join(" "), ...starts.map((start) => from(start).join(" "))];
  });
}

/** `*` stands for any text. No backtracking: the text is the model's. */
function matches(glob: string, text: string): boolean {
  const [first, ...parts] = glob.split("*");
  const last = parts.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const part of parts) if (at >= 0 && (at = text.indexOf(part, at)) >= 0) at += part.length;
  return at >= 0 && text.length - last.length >= at && text.endsWith(last);
}
