/** Plain JSON Schema, as tools, programs and scripts give it. The validator loads on first use. */
import type { JsonSchema } from "tenon";

/** The keys that lead to a part of a value. */
export type Path = readonly string[];
export type Checked = { value: unknown; problems?: undefined } | { problems: string; paths: Path[] };

let loading: Promise<typeof import("./_validate.ts")> | undefined;
const load = () => loading ??= import("./_validate.ts");

/** `whole` is what its problems call the value itself. */
export async function validatorOf(schema: JsonSchema, whole: string): Promise<(value: unknown) => Checked> {
  return (await load()).validatorOf(schema, whole);
}

/** Why a schema that someone wrote would pass everything or nothing, if it would. */
export async function schemaProblem(schema: JsonSchema): Promise<string | undefined> {
  return (await load()).schemaProblem(schema);
}
