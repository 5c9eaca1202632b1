/** From what a caller sent to the arguments that policy sees and the tool gets. */
import { isRecord, messageOf, snapshot, TenonError } from "tenon";
import type { Path } from "../../../lib/schema/mod.ts";
import { conform, isBlank } from "./_conform.ts";
import { check, describe } from "./_schemas.ts";
import type { Arguments, ParsedArguments, Tool } from "./mod.ts";

const LISTED_PROBLEMS = 5;

/** Throws `INVALID_ARGS` rather than drop anything that was said. */
export async function parseArguments(tool: Tool, given: unknown): Promise<ParsedArguments> {
  const sent = objectOf(tool, given ?? {});
  const { args, renamed, problems } = conform(sent, describe(tool).parameters, tool.aliases);
  if (problems.length) throw invalid(tool, problems.slice(0, LISTED_PROBLEMS).join(" "));

  let checked = await check(tool.parameters, args);
  if (checked.problems !== undefined) {
    // Where the schema takes no blank, one means "not given".
    const again = await check(tool.parameters, checked.paths.reduce(withoutBlank, args));
    const blankIsRequired = again.problems !== undefined && again.paths.length >= checked.paths.length;
    if (!blankIsRequired) checked = again;
  }
  if (checked.problems !== undefined) throw invalid(tool, checked.problems);

  const [unused] = takesNone(tool) ? Object.keys(args).filter((key) => isDropped(key, args, checked.value)) : [];
  if (unused) throw invalid(tool, `there is no "${unused}"`);
  return { arguments: snapshot(checked.value as Arguments), renamed };
}

function objectOf(tool: Tool, given: unknown): Record<string, unknown> {
  let args = given;
  try {
    if (typeof args === "string") args = JSON.parse(args.trim() || "{}");
  } catch (error) {
    throw invalid(tool, `they are not valid JSON (${messageOf(error)})`);
  }
  if (!isRecord(args)) throw invalid(tool, "they must be one object");
  return args;
}

function withoutBlank(value: unknown, [key, ...rest]: Path): unknown {
  if (key === undefined) return value;
  if (Array.isArray(value)) return value.map((item, index) => index === Number(key) ? withoutBlank(item, rest) : item);
  if (!isRecord(value) || !Object.hasOwn(value, key)) return value;
  const { [key]: item, ...others } = value;
  return rest.length === 0 && isBlank(item) ? others : { ...value, [key]: withoutBlank(item, rest) };
}

/** With no keys listed, only the outcome of validation shows whether the schema keeps any. */
function takesNone(tool: Tool): boolean {
  return Object.keys(describe(tool).parameters.properties as object).length === 0;
}

function isDropped(key: string, args: Record<string, unknown>, validated: unknown): boolean {
  return !isBlank(args[key]) && !Object.hasOwn(Object(validated), key);
}

function invalid(tool: Tool, problem: string): TenonError {
  const { description, parameters } = describe(tool);
  const { properties, required } = parameters as { properties: object; required?: string[] };
  const keys = Object.keys(properties).map((key) => required?.includes(key) ? key : `${key}?`);
  // The model may have been told only a deferred tool's name.
  const manual = tool.deferred ? `\n${tool.name}: ${description}\nIts JSON Schema: ${JSON.stringify(parameters)}` : "";
  const sentence = problem.replace(/(?<![.?])$/, ".");
  return new TenonError(
    "INVALID_ARGS",
    `Invalid arguments for ${tool.name}: ${sentence} Call it again with {${keys.join(", ")}}.${manual}`,
  );
}
