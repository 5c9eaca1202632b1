/** A server's form, as one question for each field and then a look at what would be sent. */
import type { ElicitRequestFormParams, ElicitResult } from "@modelcontextprotocol/sdk/types";
import type { JsonSchema } from "tenon";
import { validatorOf } from "../../../lib/schema/mod.ts";
import { clip } from "../../../lib/text/mod.ts";
import type { Answer, Question } from "../../work/questions/mod.ts";
import { choose } from "./_person.ts";
import type { Person } from "./mod.ts";

type Form = ElicitRequestFormParams["requestedSchema"];
type Value = string | number | boolean | string[];

interface Field {
  key: string;
  title: string;
  schema: Form["properties"][string];
  isRequired: boolean;
  /** Values by their labels, if it is a choice. */
  choices: Map<string, string | boolean>;
  value?: Value;
}

export async function fillForm(server: string, message: string, form: Form, person: Person): Promise<ElicitResult> {
  const fields = Object.entries(form.properties).map(([key, schema]): Field => ({
    key,
    title: clip(schema.title ?? key, 200),
    schema,
    isRequired: form.required?.includes(key) ?? false,
    choices: choicesOf(schema),
    value: schema.default,
  }));
  const intro = `The MCP server "${server}" asks: ${message}`;
  while (true) {
    const questions = fields.map((field, index) => questionFor(field, index === 0 ? `${intro}\n` : "", server));
    const answers = fields.length ? await person.ask(questions) : [];
    for (const [index, field] of fields.entries()) field.value = valueIn(answers[index], field) ?? field.value;

    const problems = (await Promise.all(fields.map(problemOf))).filter(Boolean);
    const given = fields.filter(({ value }) => value !== undefined);
    const lines = given.map((field) => `${field.title}: ${shown(field)}`);
    const question = [intro, ...lines, ...problems].join("\n");
    const labels = [...problems.length ? [] : ["Send"], ...fields.length ? ["Change"] : [], "Decline"];
    const picked = await choose(person, { question }, labels);
    if (picked === "Send") {
      return { action: "accept", content: Object.fromEntries(given.map(({ key, value }) => [key, value!])) };
    }
    if (picked !== "Change") return { action: picked ? "decline" : "cancel" };
  }
}

/** The protocol has four ways to write a choice. */
function choicesOf(schema: Field["schema"]): Field["choices"] {
  if (schema.type === "boolean") return new Map([["Yes", true], ["No", false]]);
  const { oneOf, anyOf, enum: values = [], enumNames = [] } = Object(schema.type === "array" ? schema.items : schema);
  const titled: { title?: string; const: string }[] = oneOf ?? anyOf ??
    values.map((value: string, index: number) => ({ const: value, title: enumNames[index] }));
  const choices: Field["choices"] = new Map();
  for (const { const: value, title = value } of titled) {
    choices.set(choices.has(title) ? `${title} (${value})` : title, value);
  }
  return choices;
}

function questionFor(field: Field, intro: string, server: string): Question {
  const { key, title, schema, isRequired, choices, value } = field;
  const note = value !== undefined ? ` (now ${shown(field)})` : isRequired ? "" : " (optional)";
  const question = `${intro}${title}${schema.description ? `: ${clip(schema.description, 1000)}` : ""}${note}`;
  // Enter takes the first option, which must not be a change that nobody meant.
  const labels = [...choices].sort(([, a], [, b]) => Number(b === value) - Number(a === value));
  const options = labels.map(([label]) => ({ label }));
  return { id: key, header: clip(server, 20), question, options, multiSelect: schema.type === "array" };
}

/** What is typed for a choice may be a label or a value. Anything else is left for the schema to refuse. */
function valueIn({ selected, custom }: Answer, { schema: { type }, choices }: Field): Value | undefined {
  const typed = custom === undefined ? [] : type === "array" ? custom.split(/\s*,\s*/) : [custom];
  const values = [...selected, ...typed].map((text) =>
    choices.get(text) ??
      [...choices].find((pair) => pair.some((each) => String(each).toLowerCase() === text.toLowerCase()))?.[1] ?? text
  );
  if (values.length === 0) return undefined;
  if (type === "array") return [...new Set(values.map(String))];
  return (type === "number" || type === "integer") && Number.isFinite(Number(values[0]))
    ? Number(values[0])
    : values[0];
}

async function problemOf({ title, schema, isRequired, value }: Field): Promise<string | undefined> {
  if (value === undefined) return isRequired ? `${title} needs an answer.` : undefined;
  return (await validatorOf(schema as JsonSchema, title))(value).problems;
}

function shown({ choices, value }: Field): string {
  return [value].flat().map((each) => [...choices].find(([, choice]) => choice === each)?.[0] ?? each).join(", ");
}
