/** Calling a person who has looked away. */
export const NOTIFY = ["auto", "bell", "off"] as const;
export type Notify = typeof NOTIFY[number];

/** Terminals that turn OSC 9 into a notification on the desktop, by TERM_PROGRAM or TERM. Inside tmux, neither is set. */
const NOTIFYING = ["iTerm.app", "WezTerm", "ghostty", "xterm-kitty"];

/** What to send the terminal. `text` is the chat's own, and holds no control character. */
export function callFor(notify: Notify, text: string): string {
  if (notify === "off") return "";
  const canNotify = ["TERM_PROGRAM", "TERM"].some((name) => NOTIFYING.includes(variable(name) ?? ""));
  return notify === "auto" && canNotify ? `\x1b]9;${text}\x07` : "\x07";
}

/** `undefined` too where Tenon may not read it. */
export function variable(name: string): string | undefined {
  return Deno.permissions.querySync({ name: "env", variable: name }).state === "granted"
    ? Deno.env.get(name)
    : undefined;
}
