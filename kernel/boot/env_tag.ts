import { isRecord, TenonError } from "tenon";

/** `!env NAME` or `!env [NAME, default]` in a row's config. It stays as it is until the row mounts. */
export class EnvTag {
  constructor(readonly name: string, readonly fallback?: string | number | boolean) {}

  /** A variable is text; a number or boolean default says what to read it as. */
  value(): string | number | boolean {
    const text = Deno.env.get(this.name);
    if (!text) return this.fallback ?? this.#fail(`is not set; set it, or write !env [${this.name}, default]`);
    if (typeof this.fallback === "number") return Number.isFinite(+text) ? +text : this.#fail("must be a number");
    if (typeof this.fallback !== "boolean") return text;
    return text === "true" || (text === "false" ? false : this.#fail("must be true or false"));
  }

  #fail(problem: string): never {
    throw new TenonError("INVALID_CONFIG", `The environment variable ${this.name} ${problem}.`);
  }
}

/** A copy of `config` with each tag replaced, by default with its value. */
export function expandEnv(config: unknown, expand = (tag: EnvTag): unknown => tag.value()): unknown {
  if (config instanceof EnvTag) return expand(config);
  if (Array.isArray(config)) return config.map((item) => expandEnv(item, expand));
  if (!isRecord(config)) return config;
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [key, expandEnv(value, expand)]));
}
