/** A review as people read it. */
import { inert } from "tenon";
import type { FullReview } from "./_review.ts";
import type { ProjectFile, Review } from "./mod.ts";

const STATUSES = { trusted: "trusted", new: "not trusted", changed: "changed since you trusted it" };

export const QUESTION = "Trust these files as they are now? A change to any of them asks again.";

export function describeReview({ project, files }: Review): string {
  if (files.length === 0) return inert(`${project} has no file that needs trust.`);
  const lines = files.flatMap((file) => ["", `${file.name} (${STATUSES[file.status]})`, ...linesOf(file)]);
  // Line breaks and padding could push part of a command out of sight.
  const plain = lines.map((line) => line.replaceAll("\n", "\\n").replace(/\s{24,}/g, " … "));
  return inert([`The project in ${project} has settings that can run programs as you.`, ...plain].join("\n"));
}

function linesOf({ name, details, fingerprint, problem }: ProjectFile): string[] {
  const others = Object.keys(fingerprint).filter((other) => other !== name);
  const lines = problem ? [`It cannot be loaded: ${problem}`] : details;
  return [...lines, ...others.length ? [`Trust covers these too: ${others.join(", ")}`] : []].map((line) =>
    `  ${line}`
  );
}

/** One line, or none if all is trusted. */
export function passedOver({ files }: Review): string | undefined {
  const names = files.filter(({ status }) => status !== "trusted")
    .map(({ name, status, summary }) => `${name} (${summary}${status === "changed" ? "; changed" : ""})`);
  if (names.length === 0) return undefined;
  return `Not trusted, so passed over: ${
    names.join(", ")
  }. To see and trust them, run tenon trust, or /trust in a chat.`;
}

/** What a session is told at its start, of the files that are not in force yet. */
export function notesOn(review: FullReview): string[] {
  const patches = review.files
    .filter(({ status, source }) => status === "trusted" && source.holds.includes("patch"))
    .map(({ source }) => `${source.path} is not in force: a patch applies only where Tenon was started.`);
  return [passedOver(review) ?? [], patches].flat();
}
