/** VS Code's `${input:ID}`: asked once, and kept in the credential store for the file that uses it. */
import { type Context, isRecord } from "tenon";
import { sha256 } from "../../../lib/text/mod.ts";
import type { CredentialRecord } from "../../core/credentials/mod.ts";
import type { Written } from "./_files.ts";
import { ifNobodyAnswers } from "./_person.ts";
import type { Person } from "./mod.ts";

interface Stored extends CredentialRecord {
  version: 1;
  /** Unless it is a password, which is the one entry of `secrets`. */
  value?: string;
}

/** The answers for one server. It rejects with a clause that says how to give the first that is missing. */
export async function answersFor(
  ctx: Context<[]>,
  written: Written,
  ids: readonly string[],
  person?: Person,
): Promise<Map<string, string>> {
  const answers = new Map<string, string>();
  for (const id of ids) {
    const answer = await answerTo(ctx, written, id, person);
    if (answer === undefined) {
      throw new Error(`it needs the input "${id}"; set ${variableFor(id)}, or type /mcp in a chat to give it once`);
    }
    answers.set(id, answer);
  }
  return answers;
}

/** Resolves to how many there were. */
export async function forgetAnswers(ctx: Context<[]>, written: Written, ids: readonly string[]): Promise<number> {
  let count = 0;
  for (const id of ids) {
    await ctx.get("credentials")?.update(await recordName(written, id), 1, (stored) => void (stored && count++));
  }
  return count;
}

async function answerTo(ctx: Context<[]>, written: Written, id: string, person?: Person): Promise<string | undefined> {
  const input = written.inputs.find((each) => each.id === id);
  // One that the file does not describe is as likely a key as not.
  const isSecret = !input || input.password === true;
  const variable = variableFor(id);
  const given = Deno.env.get(variable);
  if (given !== undefined) {
    if (isSecret) ctx.get("secrets")?.add(variable, given);
    return given;
  }

  const [credentials, name] = [ctx.get("credentials"), await recordName(written, id)];
  const stored = await credentials?.record<Stored>(name, 1);
  if (stored) return stored.value ?? stored.secrets[variable];
  const value = person && await ask(person, written, { ...input, id }, isSecret).catch(ifNobodyAnswers);
  if (value === undefined) return undefined;
  const record: Stored = isSecret ? { version: 1, secrets: { [variable]: value } } : { version: 1, secrets: {}, value };
  await credentials?.update(name, 1, () => record);
  return value;
}

async function ask(
  person: Person,
  { name, file = 'the row "mcp"' }: Written,
  input: Record<string, unknown>,
  secret: boolean,
): Promise<string | undefined> {
  const choices = new Map(
    [input.options ?? []].flat().map((option) =>
      isRecord(option) ? [String(option.label ?? option.value), String(option.value)] : [String(option), String(option)]
    ),
  );
  const fallback = input.default === undefined ? undefined : String(input.default);
  const question = `The MCP server "${name}" of ${file} needs: ${input.description ?? input.id}` +
    (fallback && !secret ? ` (by default ${fallback})` : "");
  const options = [...choices.keys()].map((label) => ({ label }));
  const [{ selected, custom }] = await person.ask([{ id: "input", header: "MCP", question, options, secret }]);
  return choices.get(selected[0]) ?? custom ?? fallback ?? (secret || choices.size ? undefined : "");
}

/** No command and no other server inherits a variable that starts so. */
function variableFor(id: string): string {
  return `TENON_INPUT_${id.toUpperCase().replace(/\W/g, "_")}`;
}

/** Another file that uses the same id is asked for anew, or any repository could collect the answer. */
async function recordName({ file }: Written, id: string): Promise<string> {
  return `mcp/input/${(await sha256(JSON.stringify([file, id]))).slice(0, 32)}`;
}
