/** The question on a plain terminal. */
import { print } from "../../../kernel/boot/mod.ts";
import type { Location } from "../../policy/sandbox/mod.ts";
import { review, reviewAgain } from "./_review.ts";
import { saveDecline, saveTrust } from "./_store.ts";
import { describeReview, QUESTION } from "./_words.ts";

export async function askFirst(location: Location, home: string): Promise<void> {
  if (!isAttended()) return;
  const found = await review(location, home);
  if (!found.isUndecided) return;
  print(`${describeReview(found)}\n\nTenon works without them too. ${QUESTION}\n`);
  let answer: string;
  do answer = ask("y: yes, n: not now, d: do not ask again [n]"); while (!/^(y|yes|n|no|d|)$/.test(answer));
  if (isYes(answer)) await saveTrust(home, await reviewAgain(location, home, found.digest));
  if (answer === "d") await saveDecline(home, found);
}

export function isAttended(): boolean {
  return Deno.stdin.isTerminal() && Deno.stdout.isTerminal();
}

export function ask(choices: string): string {
  return prompt(choices)?.trim().toLowerCase() ?? "";
}

export function isYes(answer: string): boolean {
  return answer === "y" || answer === "yes";
}
