/** How things ended and where they came from, in words that a user knows. They come from codes, never from text. */
import type { Message } from "../../core/llm/mod.ts";
import type { Call } from "./_entries.ts";

/** `isError` is for what went wrong, and not for what a person chose. */
export interface Ending {
  label: string;
  isError: boolean;
}

const CHOSEN = new Map([
  ["ABORTED", "Stopped"],
  ["PROGRAM_ABORT", "Stopped"],
  ["TOOL_OUTCOME_UNKNOWN", "Stopped"],
  ["ABORTED_BEFORE_DISPATCH", "Not run"],
  ["TOOL_NOT_STARTED", "Not run"],
  ["PLAN_REJECTED", "Not approved"],
  ["PLAN_WITHDRAWN", "Withdrawn"],
]);
const WRONG = new Map([
  ["TOOL_DENIED", "Refused"],
  ["TOOL_BLOCKED", "Refused"],
  ["SANDBOX_DENIED", "Refused"],
  ["TOOL_TIMEOUT", "Timed out"],
  ["PROGRAM_TIMEOUT", "Timed out"],
]);

/** Why a call has no value, if it has ended without one. */
export function endingOf({ result, approval, children = [] }: Call): Ending | undefined {
  if (!result?.isError) return undefined;
  const { code = "" } = result;
  if (approval === "rejected" && code === "TOOL_DENIED") return { label: "Denied", isError: false };
  if (approval === "pending" && code === "TOOL_OUTCOME_UNKNOWN") return { label: "Stopped unanswered", isError: false };
  if (code === "SUBAGENT_FAILED" && children[0]?.status === "aborted") return { label: "Stopped", isError: false };
  const chosen = CHOSEN.get(code);
  return { label: chosen ?? WRONG.get(code) ?? "Failed", isError: !chosen };
}

const STATUSES = new Map([
  ["completed", "done"],
  ["aborted", "stopped"],
  ["killed", "stopped"],
  ["error", "failed"],
  ["max-tokens", "cut off"],
  ["refusal", "blocked"],
]);

/** The status of a subagent or a job. */
export function statusInWords(status: string): string {
  return STATUSES.get(status) ?? status;
}

/** Sent in every session, and about nothing that happened in it; or shown already, by the command that it tells of. */
const ROUTINE = ["prompt/context", "skills/catalog", "context/time", "shell"];
const SOURCES = new Map<string, (data: Readonly<Record<string, unknown>>) => string>([
  ["context/file_references", ({ path, failed }) => `${failed ? "Not attached:" : "Attached"} ${path}`],
  ["context/session_references", () => "Attached another session"],
  ["context/instructions", () => "The project's instructions"],
  ["context/repeat_reminder", () => "Reminded not to repeat itself"],
  ["skills/tool", ({ name }) => `Skill: ${name}`],
  ["skills/output", ({ name }) => name ? `What /${name} ran` : "Told of the command"],
  ["subagent/folders", () => "A skill of this agent's"],
  ["mcp/prompt", ({ server, prompt }) => `The prompt ${prompt} of ${server}`],
  ["mcp/resource", ({ path }) => `Attached ${path}`],
  ["hooks/bridge", () => "From a hook"],
  ["jobs", ({ label, status }) => `In the background, ${statusInWords(String(status))}: ${withoutId(String(label))}`],
  ["goal", ({ round }) => `Goal, round ${round}`],
  ["subagent", ({ label }) => label ? `Report from ${label}` : "Its task"],
  ["schedule", () => "A reminder came due"],
  ["checkpoints", () => "Told what you undid or redid"],
  ["conversation", () => "Told how to go on"],
  ["agents", () => "Told that the folder has moved"],
]);

/** What a message that no person wrote is, or `undefined` if it is not worth a line. */
export function contextLabel({ source }: Message): string | undefined {
  if (source.kind !== "plugin") return "Context";
  if (ROUTINE.includes(source.plugin)) return undefined;
  return SOURCES.get(source.plugin)?.(source.data ?? {}) ?? `From the plugin ${source.plugin}`;
}

/** A subagent's job is labelled with its id, for the model. */
function withoutId(label: string): string {
  return label.replace(/ \([\da-f-]{36}\)$/, "");
}
